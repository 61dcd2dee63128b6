#include "symres/metadata/source_lines.h"

#include "symres/descriptor.h"
#include "symres/metadata/pe_file.h"

struct SourceLines {
    SymbolFile *symbols;
    GHashTable *methods;   /* token to GArray of LinePoint, decoded on first use */
    size_t cached_points;  /* in all of them */
    GHashTable *documents; /* index to path, or to nullptr */
};

/* The names that Mono tries: App.exe has App.pdb or App.exe.mdb. */
static char *pdb_path(const char *path)
{
    size_t length = strlen(path);
    if (g_str_has_suffix(path, ".exe") || g_str_has_suffix(path, ".dll"))
        length -= strlen(".exe");
    return g_strdup_printf("%.*s.pdb", (int)length, path);
}

static char *mdb_path(const char *path)
{
    return g_strconcat(path, ".mdb", nullptr);
}

static const uint8_t *mdb_id(const Assembly *assembly)
{
    return tables_mvid(assembly_tables(assembly));
}

static const struct {
    char *(*path)(const char *assembly_path);
    const uint8_t *(*id)(const Assembly *assembly);
    SymbolFile *(*open)(const uint8_t *id, const Extent *file);
} formats[] = {{pdb_path, assembly_pdb_id, portable_pdb_open}, {mdb_path, mdb_id, mdb_open}};

static int open_beside(const Proc *proc, const char *path, size_t format)
{
    g_autofree char *beside = formats[format].path(path);
    return proc_open_path(proc, beside, nullptr);
}

bool source_lines_may_exist(const Extent *assembly, const Proc *proc, const char *path)
{
    for (size_t i = 0; path && i < G_N_ELEMENTS(formats); i++) {
        g_auto(Descriptor) fd = open_beside(proc, path, i);
        if (fd >= 0)
            return true;
    }
    PeFile pe;
    return !pe_file_parse(assembly, &pe, nullptr) || pe.embedded_pdb.size;
}

SourceLines *source_lines_open(Assembly *assembly, const Proc *proc, const char *path)
{
    SymbolFile *symbols = portable_pdb_open_embedded(assembly);
    for (size_t i = 0; !symbols && path && i < G_N_ELEMENTS(formats); i++) {
        g_auto(Descriptor) fd = open_beside(proc, path, i);
        if (fd >= 0) {
            Extent file = extent_of_file(fd);
            symbols = formats[i].open(formats[i].id(assembly), &file);
        }
    }
    return source_lines_new(symbols);
}

SourceLines *source_lines_new(SymbolFile *symbols)
{
    if (!symbols)
        return nullptr;
    SourceLines *lines = g_new0(SourceLines, 1);
    lines->symbols = symbols;
    lines->methods =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    lines->documents = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return lines;
}

void source_lines_free(SourceLines *lines)
{
    if (!lines)
        return;
    lines->symbols->free(lines->symbols);
    g_hash_table_unref(lines->methods);
    g_hash_table_unref(lines->documents);
    g_free(lines);
}

static GArray *decode_points(SymbolFile *symbols, uint32_t token)
{
    GArray *points = g_array_new(false, false, sizeof(LinePoint));
    if (TOKEN_TABLE(token) != TABLE_METHOD_DEF || !symbols->read_points(symbols, token, points)) {
        g_array_unref(points);
        return g_array_new(false, false, sizeof(LinePoint));
    }
    /* Mono stops at the first point past an offset. A running maximum lets bisection agree. */
    LinePoint *point = (LinePoint *)points->data;
    for (guint i = 1; i < points->len; i++)
        point[i].il_offset = MAX(point[i].il_offset, point[i - 1].il_offset);
    return points;
}

static const GArray *method_points(SourceLines *lines, uint32_t token)
{
    GArray *points = g_hash_table_lookup(lines->methods, GUINT_TO_POINTER(token));
    if (points)
        return points;
    /* Any number of methods may share one long run of points, so the file's size is no bound. */
    if (lines->cached_points > METHOD_POINT_LIMIT) {
        g_hash_table_remove_all(lines->methods);
        lines->cached_points = 0;
    }
    points = decode_points(lines->symbols, token);
    lines->cached_points += points->len;
    g_hash_table_insert(lines->methods, GUINT_TO_POINTER(token), points);
    return points;
}

static bool describe(SourceLines *lines, const LinePoint *point, const char **file, uint32_t *line)
{
    void *key = GUINT_TO_POINTER(point->document);
    void *path;
    if (!g_hash_table_lookup_extended(lines->documents, key, nullptr, &path)) {
        path = lines->symbols->read_document(lines->symbols, point->document);
        g_hash_table_insert(lines->documents, key, path);
    }
    if (!path || !point->line)
        return false;
    *file = path;
    *line = point->line;
    return true;
}

bool source_lines_find(SourceLines *lines, uint32_t token, uint32_t il_offset, const char **file,
                       uint32_t *line)
{
    const GArray *points = method_points(lines, token);
    guint low = 0;
    guint high = points->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(points, LinePoint, middle).il_offset <= il_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && describe(lines, &g_array_index(points, LinePoint, low - 1), file, line);
}

bool source_lines_first(SourceLines *lines, uint32_t token, const char **file, uint32_t *line)
{
    const GArray *points = method_points(lines, token);
    return points->len && describe(lines, &g_array_index(points, LinePoint, 0), file, line);
}
