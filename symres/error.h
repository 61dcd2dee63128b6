/* The GError domain of symres/. A message is one line: what failed, why, and what to do. */
#pragma once

#include <glib.h>

#define SYMRES_ERROR g_quark_from_static_string("mprof-symres")

/* Sets `error` and is false, so that a function can end with `return symres_fail(...)`. */
#define symres_fail(error, ...) (g_set_error(error, SYMRES_ERROR, 0, __VA_ARGS__), false)
