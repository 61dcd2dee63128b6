/* Reads untrusted bytes in order. A read past the end gives 0 and sets `failed`, which stays set.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} Cursor;

#define CURSOR_FAILED ((Cursor){.failed = true})

/* From `offset` to the end of `bytes`, which it borrows. nullptr counts as empty. */
Cursor cursor_at(GBytes *bytes, uint64_t offset);

/* The next `size` bytes, or nullptr. */
const uint8_t *cursor_take(Cursor *cursor, uint64_t size);

/* The next `size` bytes, as a cursor of their own. */
Cursor cursor_split(Cursor *cursor, uint64_t size);

/* A little-endian integer of `size` bytes, at most 8. */
uint64_t cursor_integer(Cursor *cursor, size_t size);

/* The compressed integers of ECMA-335 II.23.2. */
uint32_t cursor_compressed(Cursor *cursor);
int32_t cursor_compressed_signed(Cursor *cursor);

/* Seven bits a byte, lowest first. */
uint32_t cursor_leb128(Cursor *cursor);
