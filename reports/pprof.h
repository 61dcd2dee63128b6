/* A gzipped pprof profile, for Google's pprof, Pyroscope and Parca. `out` must be a real file. */
#pragma once

#include "reports/report.h"

bool pprof_write(const Report *report, FILE *out, GError **error);
