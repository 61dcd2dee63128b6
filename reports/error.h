/* The GError domain of reports/. A message is one line: what failed, why, and what to do. */
#pragma once

#include <glib.h>

#define REPORTS_ERROR g_quark_from_static_string("mprof-reports")

/* Sets `error` and is false, so that a function can end with `return reports_fail(...)`. */
#define reports_fail(error, ...) (g_set_error(error, REPORTS_ERROR, 0, __VA_ARGS__), false)
