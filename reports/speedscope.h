/* speedscope's own JSON: all threads together, then each in order of time. */
#pragma once

#include "reports/report.h"

bool speedscope_write(const Report *report, FILE *out, GError **error);
