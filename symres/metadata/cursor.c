#include "symres/metadata/cursor.h"

Cursor cursor_at(GBytes *bytes, uint64_t offset)
{
    Cursor cursor = {};
    if (bytes)
        cursor.at = g_bytes_get_data(bytes, &cursor.left);
    cursor_take(&cursor, offset);
    return cursor;
}

const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left) {
        *cursor = CURSOR_FAILED;
        return nullptr;
    }
    const uint8_t *bytes = cursor->at;
    if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return bytes;
}

Cursor cursor_split(Cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return cursor->failed ? CURSOR_FAILED : (Cursor){.at = bytes, .left = size};
}

uint64_t cursor_integer(Cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

/* The first byte's top bits give the length: 0 for one byte, 10 for two, 11 for four. */
static uint32_t read_compressed(Cursor *cursor, unsigned *bits)
{
    uint32_t value = cursor_integer(cursor, 1);
    *bits = 7;
    if (value < 0x80)
        return value;
    unsigned more = value < 0xc0 ? 1 : 3;
    *bits = more == 1 ? 14 : 29;
    while (more--)
        value = value << 8 | cursor_integer(cursor, 1);
    return cursor->failed ? 0 : value & ((1U << *bits) - 1);
}

uint32_t cursor_compressed(Cursor *cursor)
{
    unsigned bits;
    return read_compressed(cursor, &bits);
}

int32_t cursor_compressed_signed(Cursor *cursor)
{
    unsigned bits;
    uint32_t rotated = read_compressed(cursor, &bits); /* the sign is in the lowest bit */
    return (int32_t)(rotated >> 1) - (rotated & 1 ? 1 << (bits - 1) : 0);
}

uint32_t cursor_leb128(Cursor *cursor)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32 && !cursor->failed; shift += 7) {
        uint32_t byte = cursor_integer(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80 && !cursor->failed)
            return value;
    }
    *cursor = CURSOR_FAILED;
    return 0;
}
