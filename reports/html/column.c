#include "reports/html/column.h"

/* So that a zigzag step stays exact in a JavaScript number. It is 52 days, or 4 PB. */
#define LARGEST_VALUE ((UINT64_C(1) << 52) - 1)

enum {
    VARINT_BITS = 7,
    VARINT_MORE = 1 << VARINT_BITS,
    LONGEST_VARINT = 10,
};

static void add_step(GByteArray *bytes, uint64_t from, uint64_t to)
{
    uint64_t zigzag = to >= from ? (to - from) * 2 : (from - to) * 2 - 1;
    uint8_t varint[LONGEST_VARINT];
    size_t length = 0;
    for (; zigzag >= VARINT_MORE; zigzag >>= VARINT_BITS)
        varint[length++] = zigzag | VARINT_MORE;
    varint[length++] = zigzag;
    g_byte_array_append(bytes, varint, length);
}

void column_add(Column *column, uint64_t value)
{
    value = MIN(value, LARGEST_VALUE);
    if (!column->bytes && column->count && value != column->last) {
        column->bytes = g_byte_array_new();
        for (size_t i = 0; i < column->count; i++)
            add_step(column->bytes, i ? column->last : 0, column->last);
    }
    if (column->bytes)
        add_step(column->bytes, column->last, value);
    column->last = value;
    column->count++;
}

json_t *column_finish(Column *column)
{
    g_autoptr(GByteArray) bytes = column->bytes;
    uint64_t last = column->last;
    *column = (Column){};
    if (!bytes)
        return json_integer(last);
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    return json_string_nocheck(text);
}
