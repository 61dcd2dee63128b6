/* Trace Event JSON, for Perfetto: every event that has a time, on tracks by thread. */
#pragma once

#include "reports/report.h"

bool trace_write(const Report *report, FILE *out, GError **error);
