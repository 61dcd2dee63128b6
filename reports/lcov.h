/* Coverage as an LCOV tracefile, for genhtml. A method counts as its first line. */
#pragma once

#include "reports/report.h"

bool lcov_write(const Report *report, FILE *out, GError **error);
