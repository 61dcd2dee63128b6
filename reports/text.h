/* The report for people: brief for all events, or in depth for one. */
#pragma once

#include "reports/report.h"

bool text_write(const Report *report, FILE *out, GError **error);
bool text_write_diff(const Report *before, const Report *after, FILE *out, GError **error);
