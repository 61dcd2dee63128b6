/* Text from a target, made fit for a terminal. */
#pragma once

#include <glib.h>

/*
 * A copy that is valid UTF-8 on one line. Control characters, and those that reorder or break
 * text, are spelled out: \x1b, \u202e.
 */
char *terminal_text_safe(const char *text);

/* In columns. `text` is safe. */
size_t terminal_text_width(const char *text);

/*
 * A safe copy of at most `width` columns. A method loses its arguments first, then its namespace;
 * anything still too long loses its middle.
 */
char *terminal_text_fit(const char *text, size_t width);
