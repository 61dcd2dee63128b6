/*
 * ECMA-335 II.24, read as Mono's loader reads it (image.c), which is what obfuscators rely on:
 * unknown streams are skipped, the last stream of a name wins, and "#-" is "#~" with pointer
 * tables.
 */
#include "symres/metadata/tables.h"

#include "symres/error.h"

enum {
    ROOT_MAGIC = 0x424a5342, /* "BSJB" */
    ROOT_VERSION_LENGTH = 12,
    ROOT_VERSION = 16,
    STREAM_LIST_LIMIT = 4096, /* bytes; room for over a hundred streams, where five are usual */
    STRING_LIMIT = 16384,
};

typedef enum {
    STREAM_TABLES,
    STREAM_STRINGS,
    STREAM_BLOBS,
    STREAM_GUIDS,
    STREAM_PDB,
    STREAM_COUNT
} Stream;

/* String literals (#US), often a fifth of the metadata, are left behind. */
static const struct {
    const char *name;
    Stream stream;
} stream_names[] = {
    {"#~", STREAM_TABLES},   {"#-", STREAM_TABLES},   {"#Strings", STREAM_STRINGS},
    {"#Blob", STREAM_BLOBS}, {"#GUID", STREAM_GUIDS}, {"#Pdb", STREAM_PDB},
};

typedef struct {
    const uint8_t *rows;
    uint32_t count;
    uint8_t offsets[COLUMN_LIMIT + 1]; /* of each column; the last is the size of a row */
} TableLayout;

struct Tables {
    GBytes *streams[STREAM_COUNT];
    TableLayout layouts[TABLE_KNOWN_COUNT];
    uint32_t *method_positions; /* the MethodPtr table inverted, on first use */
};

static bool locate_streams(const Extent *root, Extent *streams)
{
    uint64_t start = ROOT_VERSION + (extent_integer(root, ROOT_VERSION_LENGTH, 4) + 3) / 4 * 4;
    uint8_t buffer[STREAM_LIST_LIMIT];
    Cursor list = {.at = buffer, .left = MIN(sizeof buffer, root->size - start)};
    if (!extent_read(root, start, buffer, list.left))
        return false;
    cursor_take(&list, 2); /* flags */
    for (unsigned count = cursor_integer(&list, 2); count; count--) {
        uint64_t offset = cursor_integer(&list, 4);
        uint64_t size = cursor_integer(&list, 4);
        size_t length = list.failed ? 0 : strnlen((const char *)list.at, list.left);
        const char *name = (const char *)cursor_take(&list, (length + 4) / 4 * 4);
        if (!name)
            return false;
        for (size_t i = 0; i < G_N_ELEMENTS(stream_names); i++)
            if (g_str_equal(name, stream_names[i].name))
                streams[stream_names[i].stream] = extent_part(root, offset, size);
    }
    return true;
}

static bool copy_streams(Tables *tables, const Extent *root)
{
    Extent streams[STREAM_COUNT] = {};
    if (!locate_streams(root, streams))
        return false;
    for (Stream i = 0; i < STREAM_COUNT; i++) {
        tables->streams[i] = extent_copy(&streams[i]);
        if (streams[i].size && !tables->streams[i])
            return false;
    }
    return true;
}

static void read_row_counts(Cursor *cursor, uint64_t present, uint32_t *rows)
{
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        if (present >> table & 1)
            rows[table] = cursor_integer(cursor, 4);
}

static bool lay_out_tables(Tables *tables)
{
    SchemaSizes sizes = {};
    Cursor cursor =
        cursor_at(tables->streams[STREAM_TABLES], 6); /* past reserved bytes and version */
    sizes.wide_heaps = cursor_integer(&cursor, 2);
    uint64_t present = cursor_integer(&cursor, 8);
    cursor_take(&cursor, 8); /* which tables are sorted */
    read_row_counts(&cursor, present, sizes.rows);

    for (Table table = 0; table < TABLE_KNOWN_COUNT; table++) {
        TableLayout *layout = &tables->layouts[table];
        for (unsigned i = 0; i < COLUMN_LIMIT; i++)
            layout->offsets[i + 1] =
                layout->offsets[i] + schema_column_width(COLUMN(table, i), &sizes);
        layout->count = sizes.rows[table];
        layout->rows =
            cursor_take(&cursor, (uint64_t)layout->count * layout->offsets[COLUMN_LIMIT]);
        if (layout->count > TOKEN_ROW_LIMIT)
            return false;
    }
    return !cursor.failed;
}

static bool load(Tables *tables, const Extent *root, GError **error)
{
    if (extent_integer(root, 0, 4) != ROOT_MAGIC)
        return symres_fail(error, "damaged metadata: its signature is missing");
    if (!copy_streams(tables, root))
        return symres_fail(error, "damaged metadata: a stream is cut short or larger than %u MB",
                           EXTENT_COPY_LIMIT >> 20);
    if (!lay_out_tables(tables))
        return symres_fail(error, "damaged metadata: its tables do not fit their stream");
    return true;
}

Tables *tables_read(const Extent *root, GError **error)
{
    g_autoptr(Tables) tables = g_new0(Tables, 1);
    return load(tables, root, error) ? g_steal_pointer(&tables) : nullptr;
}

void tables_free(Tables *tables)
{
    if (!tables)
        return;
    for (Stream i = 0; i < STREAM_COUNT; i++)
        g_bytes_unref(tables->streams[i]);
    g_free(tables->method_positions);
    g_free(tables);
}

uint32_t tables_row_count(const Tables *tables, Table table)
{
    return tables->layouts[table].count;
}

static bool has_row(const Tables *tables, uint32_t token, Table table)
{
    return TOKEN_TABLE(token) == table && TOKEN_ROW(token) - 1 < tables->layouts[table].count;
}

uint32_t tables_cell(const Tables *tables, uint32_t token, Column column)
{
    if (!has_row(tables, token, COLUMN_TABLE(column)))
        return 0;
    const TableLayout *layout = &tables->layouts[COLUMN_TABLE(column)];
    const uint8_t *offset = &layout->offsets[COLUMN_INDEX(column)];
    const uint8_t *row =
        layout->rows + (size_t)(TOKEN_ROW(token) - 1) * layout->offsets[COLUMN_LIMIT];
    Cursor cell = {.at = row + offset[0], .left = offset[1] - offset[0]};
    return cursor_integer(&cell, cell.left);
}

uint32_t tables_token(const Tables *tables, uint32_t token, Column column)
{
    return schema_decode_token(column, tables_cell(tables, token, column));
}

const char *tables_string(const Tables *tables, uint32_t token, Column column)
{
    Cursor text = cursor_at(tables->streams[STREAM_STRINGS], tables_cell(tables, token, column));
    if (!has_row(tables, token, COLUMN_TABLE(column)) || !text.left)
        return nullptr;
    return memchr(text.at, 0, MIN(text.left, STRING_LIMIT)) ? (const char *)text.at : nullptr;
}

Cursor tables_blob_at(const Tables *tables, uint32_t offset)
{
    Cursor heap = cursor_at(tables->streams[STREAM_BLOBS], offset);
    return cursor_split(&heap, cursor_compressed(&heap));
}

Cursor tables_blob(const Tables *tables, uint32_t token, Column column)
{
    if (!has_row(tables, token, COLUMN_TABLE(column)))
        return CURSOR_FAILED;
    return tables_blob_at(tables, tables_cell(tables, token, column));
}

/* How many rows of a sorted column hold less than `value`. */
static uint32_t count_below(const Tables *tables, Column column, uint32_t value)
{
    uint32_t low = 0;
    uint32_t high = tables_row_count(tables, COLUMN_TABLE(column));
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (tables_cell(tables, TOKEN(COLUMN_TABLE(column), middle + 1), column) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t tables_find(const Tables *tables, Column column, uint32_t target)
{
    uint32_t cell = schema_encode_token(column, target);
    uint32_t token = TOKEN(COLUMN_TABLE(column), count_below(tables, column, cell) + 1);
    return cell && tables_cell(tables, token, column) == cell ? token : 0;
}

/* Where a method stands in the list of which each type owns a run. */
static uint32_t method_position(Tables *tables, uint32_t row)
{
    uint32_t pointers = tables_row_count(tables, TABLE_METHOD_PTR);
    uint32_t methods = tables_row_count(tables, TABLE_METHOD_DEF);
    if (!pointers)
        return row;
    if (!tables->method_positions) {
        tables->method_positions = g_new0(uint32_t, methods + 1);
        for (uint32_t i = pointers; i > 0; i--) {
            uint32_t method = tables_cell(tables, TOKEN(TABLE_METHOD_PTR, i), METHOD_PTR_METHOD);
            if (method <= methods)
                tables->method_positions[method] = i;
        }
    }
    return tables->method_positions[row] ? tables->method_positions[row] : row;
}

uint32_t tables_method_owner(Tables *tables, uint32_t method)
{
    if (!has_row(tables, method, TABLE_METHOD_DEF))
        return 0;
    uint32_t position = method_position(tables, TOKEN_ROW(method));
    uint32_t row = count_below(tables, TYPE_DEF_METHODS, position + 1);
    return row ? TOKEN(TABLE_TYPE_DEF, row) : 0;
}

const uint8_t *tables_mvid(const Tables *tables)
{
    Cursor guids = cursor_at(tables->streams[STREAM_GUIDS], 0);
    return cursor_take(&guids, GUID_SIZE);
}

Cursor tables_pdb_stream(const Tables *tables)
{
    return cursor_at(tables->streams[STREAM_PDB], 0);
}
