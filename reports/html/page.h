/* One HTML file that holds the viewer and its data, and loads nothing else. */
#pragma once

#include "reports/report.h"

bool page_write(const Report *report, FILE *out, GError **error);
bool page_write_diff(const Report *before, const Report *after, FILE *out, GError **error);
