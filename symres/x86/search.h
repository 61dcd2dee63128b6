/* Finds functions, and the uses of an address or string, in a file's x86-64 code. As in decode.h,
 * every array is the caller's. */
#pragma once

#include "symres/x86/decode.h"

GArray *x86_decode_function(ElfFile *file, uint64_t address); /* the one that holds `address` */

/* The first global of an exported function, or of the one that it hands over to; or 0. */
uint64_t x86_export_global(ElfFile *file, const char *name);

/* ---- Searches of the whole file: a pass over its bytes each, so keep the answers ---- */

/* As uint64_t: places in the code whose four bytes could refer to an address in `targets`. It
 * decodes nothing, so a few are accidents; it misses only jumps with a one-byte displacement. */
GArray *x86_find_mentions(ElfFile *file, AddressRange targets);

/* As AddressRange, in order: the functions that use a string that is, or ends with, `text`. */
GArray *x86_find_string_users(ElfFile *file, const char *text);
