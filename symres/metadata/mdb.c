/*
 * Mono's own symbol format, which mcs and pdb2mdb write and debug-mono-symfile.c reads: a header
 * with the assembly's MVID, a table of source files, and a table of methods sorted by token. Each
 * method has a line program, in a small dialect of DWARF's.
 */
#include "symres/metadata/symbol_file.h"

#define MDB_MAGIC UINT64_C(0x45e82623fd7fa614)

enum {
    MDB_MAJOR_VERSION = 50,
    HIDDEN_LINE = 0xfeefee,
    SOURCE_ENTRY_SIZE = 8,  /* index, offset of the path */
    METHOD_ENTRY_SIZE = 12, /* token, offset of other data, offset of the line program */
    OP_EXTENDED = 0,
    OP_COPY = 1,
    OP_ADVANCE_PC = 2,
    OP_ADVANCE_LINE = 3,
    OP_SET_FILE = 4,
    OP_CONST_ADD_PC = 8,
    OP_LAST = 255,
    EXTENDED_END_SEQUENCE = 1,
};

typedef struct {
    uint32_t count, offset, size;
} MdbTable;

/* Ends with MonoSymbolFileOffsetTable. */
typedef struct {
    uint64_t magic;
    uint32_t major, minor;
    uint8_t mvid[GUID_SIZE];
    uint32_t file_size, data_offset, data_size;
    MdbTable compile_units, sources, methods;
    uint32_t type_count;
    MdbTable anonymous_scopes;
    uint32_t line_base, line_range, opcode_base, flags;
} MdbHeader;

typedef struct {
    SymbolFile file;
    MdbHeader header;
    GBytes *bytes;
} Mdb;

static uint32_t word_at(const Mdb *mdb, uint64_t offset)
{
    Cursor cursor = cursor_at(mdb->bytes, offset);
    return cursor_integer(&cursor, 4);
}

/* 0 if the method has no line program. */
static uint32_t find_program(const Mdb *mdb, uint32_t token)
{
    uint64_t low = 0;
    uint64_t high = mdb->header.methods.count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        uint64_t entry = mdb->header.methods.offset + middle * METHOD_ENTRY_SIZE;
        uint32_t found = word_at(mdb, entry);
        if (found == token)
            return word_at(mdb, entry + 8);
        if (found < token)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Like Mono's stack traces, this heeds the hidden line number but not the is_hidden flag. */
static void add_point(GArray *points, const LinePoint *state)
{
    if (state->line != HIDDEN_LINE && (int32_t)state->line > 0)
        g_array_append_vals(points, state, 1);
}

static bool run_standard(const MdbHeader *header, unsigned opcode, Cursor *program,
                         LinePoint *state, GArray *points)
{
    switch (opcode) {
    case OP_COPY:
        add_point(points, state);
        return true;
    case OP_ADVANCE_PC:
        state->il_offset += cursor_leb128(program);
        return true;
    case OP_ADVANCE_LINE:
        state->line += cursor_leb128(program); /* a step back wraps around */
        return true;
    case OP_SET_FILE:
        state->document = cursor_leb128(program);
        return true;
    case OP_CONST_ADD_PC:
        state->il_offset += (OP_LAST - header->opcode_base) / header->line_range;
        return true;
    default:
        return false;
    }
}

static bool read_points(SymbolFile *file, uint32_t token, GArray *points)
{
    const Mdb *mdb = (Mdb *)file;
    const MdbHeader *header = &mdb->header;
    uint32_t offset = find_program(mdb, token);
    Cursor program = offset ? cursor_at(mdb->bytes, offset) : CURSOR_FAILED;
    LinePoint state = {.line = 1, .document = 1};
    while (!program.failed && points->len <= METHOD_POINT_LIMIT) {
        unsigned opcode = cursor_integer(&program, 1);
        if (opcode == OP_EXTENDED) {
            Cursor operation = cursor_split(&program, cursor_integer(&program, 1));
            if (cursor_integer(&operation, 1) == EXTENDED_END_SEQUENCE)
                return true;
        } else if (opcode >= header->opcode_base) {
            state.il_offset += (opcode - header->opcode_base) / header->line_range;
            state.line += header->line_base + (opcode - header->opcode_base) % header->line_range;
            add_point(points, &state);
        } else if (!run_standard(header, opcode, &program, &state, points)) {
            return false;
        }
    }
    return false;
}

static char *read_document(SymbolFile *file, uint32_t document)
{
    const Mdb *mdb = (Mdb *)file;
    if (document - 1 >= mdb->header.sources.count)
        return nullptr;
    uint64_t entry = mdb->header.sources.offset + (uint64_t)(document - 1) * SOURCE_ENTRY_SIZE;
    uint32_t offset = word_at(mdb, entry + 4);
    Cursor text = cursor_at(mdb->bytes, offset);
    uint32_t length = cursor_leb128(&text);
    const char *path = (const char *)cursor_take(&text, length);
    return offset && length <= DOCUMENT_PATH_LIMIT ? g_strndup(path, length) : nullptr;
}

static void free_mdb(SymbolFile *file)
{
    g_bytes_unref(((Mdb *)file)->bytes);
    g_free(file);
}

SymbolFile *mdb_open(const uint8_t *mvid, const Extent *file)
{
    MdbHeader header;
    if (!extent_read(file, 0, &header, sizeof header) || header.magic != MDB_MAGIC ||
        header.major != MDB_MAJOR_VERSION || !header.line_range || header.file_size > file->size ||
        memcmp(header.mvid, mvid, GUID_SIZE) != 0)
        return nullptr;
    GBytes *bytes = extent_copy(file);
    if (!bytes)
        return nullptr;
    Mdb *mdb = g_new(Mdb, 1);
    *mdb = (Mdb){{read_points, read_document, free_mdb}, header, bytes};
    return &mdb->file;
}
