/* The GError domain of loader/. A message is one line: what failed, why, and what to do. */
#pragma once

#include <glib.h>

#define LOADER_ERROR g_quark_from_static_string("mprof-loader")

/* Sets `error` and is false, so that a function can end with `return loader_fail(...)`. */
#define loader_fail(error, ...) (g_set_error(error, LOADER_ERROR, 0, __VA_ARGS__), false)

/* The same for wrong usage, which ends the program with status 2. */
#define usage_fail(error, ...)                                                                     \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), false)
