/* The summary of every event in depth, for scripts. docs/reports.md gives the schema. */
#pragma once

#include "reports/report.h"
#include "reports/summary/summary.h"

#include <jansson.h>

/* `text`, which is UTF-8, as a JSON string with its quotes. */
char *json_quote(const char *text);

json_t *json_from_summary(const Summary *summary);

bool json_write(const Report *report, FILE *out, GError **error);
bool json_write_diff(const Report *before, const Report *after, FILE *out, GError **error);
