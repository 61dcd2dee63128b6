/* Recognises a path in the managed string that it came from, without keeping the string. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
    PATH_SEPARATOR_SLASH,
    PATH_SEPARATOR_EITHER, /* as under MONO_IOMAP; gives keys of its own */
} PathSeparator;

/* Rising: how much a string looks like a path. */
typedef enum {
    PATH_LIKENESS_NONE, /* it has a character that Windows forbids */
    PATH_LIKENESS_WORD,
    PATH_LIKENESS_PATH, /* it has a slash or a dot */
    PATH_LIKENESS_BACKSLASH,
} PathLikeness;

PathLikeness path_likeness(const uint16_t *units, size_t length);

/* A hash that is the same for texts that differ as Path.GetFullPath ignores: by "//", "." or "..".
 */
uint64_t path_key(const uint16_t *units, size_t length, PathSeparator separator);

/* The same for UTF-8; 0 if it is not valid. */
uint64_t path_key_of_text(const char *text, PathSeparator separator);
