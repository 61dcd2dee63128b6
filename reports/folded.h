/* Folded stacks, as flamegraph.pl reads them. A diff has two weights, as from difffolded.pl. */
#pragma once

#include "reports/report.h"

bool folded_write(const Report *report, FILE *out, GError **error);
bool folded_write_diff(const Report *before, const Report *after, FILE *out, GError **error);
