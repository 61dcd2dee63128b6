/*
 * A Portable PDB is ECMA-335 metadata with tables of its own. Row N of MethodDebugInformation holds
 * the sequence points of MethodDef N, each as a difference from the one before. The assembly's
 * debug directory gives the PDB's id, and may hold the whole PDB, deflated.
 */
#include "symres/metadata/pe_file.h"
#include "symres/metadata/symbol_file.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    EMBEDDED_MAGIC = 0x4244504d, /* "MPDB" */
    DEFLATE_RATIO_LIMIT = 1032,  /* the most that the format can achieve */
};

typedef struct {
    SymbolFile file;
    const Tables *tables;
    Tables *owned; /* nullptr if the tables are the assembly's own */
} PortablePdb;

/* Reads what follows a point's IL offset, and moves `line` to it. False for a hidden point. */
static bool read_span(Cursor *records, uint32_t *line, bool is_first)
{
    uint32_t lines = cursor_compressed(records);
    uint32_t columns = cursor_compressed(records);
    if (!lines && !columns)
        return false;
    *line += is_first ? cursor_compressed(records) : (uint32_t)cursor_compressed_signed(records);
    cursor_compressed(records); /* the first column */
    return true;
}

static bool read_points(SymbolFile *file, uint32_t token, GArray *points)
{
    const Tables *tables = ((PortablePdb *)file)->tables;
    uint32_t row = TOKEN(TABLE_METHOD_DEBUG_INFORMATION, TOKEN_ROW(token));
    Cursor records = tables_blob(tables, row, METHOD_DEBUG_POINTS);
    LinePoint point = {.document = tables_cell(tables, row, METHOD_DEBUG_DOCUMENT)};
    cursor_compressed(&records); /* the signature of the locals */
    if (!point.document)
        point.document = cursor_compressed(&records);
    for (bool is_first = true; records.left; is_first = false) {
        uint32_t step = cursor_compressed(&records);
        point.il_offset += step;
        if (!is_first && !step) {
            point.document = cursor_compressed(&records);
        } else if (read_span(&records, &point.line, points->len == 0)) {
            /* Mono gives the first point to any code before it. */
            LinePoint start = {is_first ? 0 : point.il_offset, point.line, point.document};
            g_array_append_val(points, start);
        }
        if (points->len > METHOD_POINT_LIMIT)
            return false;
    }
    return !records.failed;
}

/* A name is a separator, or 0 for none, and then the blobs of the parts that it joins. */
static char *read_document(SymbolFile *file, uint32_t document)
{
    const Tables *tables = ((PortablePdb *)file)->tables;
    Cursor name = tables_blob(tables, TOKEN(TABLE_DOCUMENT, document), DOCUMENT_NAME);
    if (document > TOKEN_ROW_LIMIT || name.left > DOCUMENT_PATH_LIMIT)
        return nullptr;
    char separator = (char)cursor_integer(&name, 1);
    g_autoptr(GString) path = g_string_new(nullptr);
    while (name.left) {
        Cursor part = tables_blob_at(tables, cursor_compressed(&name));
        if (part.failed || path->len + part.left > DOCUMENT_PATH_LIMIT)
            return nullptr;
        g_string_append_len(path, (const char *)part.at, part.left);
        if (name.left && separator)
            g_string_append_c(path, separator);
    }
    return name.failed ? nullptr : g_string_free(g_steal_pointer(&path), false);
}

static void free_pdb(SymbolFile *file)
{
    tables_free(((PortablePdb *)file)->owned);
    g_free(file);
}

static SymbolFile *new_pdb(const Tables *tables, Tables *owned)
{
    PortablePdb *pdb = g_new(PortablePdb, 1);
    *pdb = (PortablePdb){{read_points, read_document, free_pdb}, tables, owned};
    return &pdb->file;
}

SymbolFile *portable_pdb_open(const uint8_t *pdb_id, const Extent *file)
{
    Tables *tables = pdb_id ? tables_read(file, nullptr) : nullptr;
    if (!tables)
        return nullptr;
    Cursor stream = tables_pdb_stream(tables);
    const uint8_t *id = cursor_take(&stream, PDB_ID_SIZE);
    if (id && memcmp(id, pdb_id, PDB_ID_SIZE) == 0)
        return new_pdb(tables, tables);
    tables_free(tables);
    return nullptr;
}

static bool inflate_exactly(Cursor deflated, uint8_t *output, uint32_t size)
{
    z_stream stream = {
        .next_in = deflated.at, .avail_in = deflated.left, .next_out = output, .avail_out = size};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && !stream.avail_out;
    inflateEnd(&stream);
    return whole;
}

SymbolFile *portable_pdb_open_embedded(const Assembly *assembly)
{
    /* Mono also accepts the PDB's tables among the assembly's own. */
    if (tables_row_count(assembly_tables(assembly), TABLE_DOCUMENT))
        return new_pdb(assembly_tables(assembly), nullptr);

    Cursor entry = cursor_at(assembly_embedded_pdb(assembly), 0);
    uint32_t magic = cursor_integer(&entry, 4);
    uint32_t size = cursor_integer(&entry, 4);
    if (magic != EMBEDDED_MAGIC || size > MIN(EXTENT_COPY_LIMIT, entry.left * DEFLATE_RATIO_LIMIT))
        return nullptr;
    g_autofree uint8_t *bytes = g_malloc(size);
    if (!inflate_exactly(entry, bytes, size))
        return nullptr;
    return portable_pdb_open(assembly_pdb_id(assembly), &(Extent){.bytes = bytes, .size = size});
}
