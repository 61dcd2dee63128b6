#include "symres/native_lines.h"

#include "symres/debug_file.h"
#include "symres/demangle.h"
#include "symres/dwarf_file.h"

#include <dwarf.h>

enum {
    MAX_SCOPE_DEPTH = 256,
};

/* One of the address ranges of a compilation unit or a function. */
typedef struct {
    AddressRange range;
    Dwarf_Die die;
} Extent;

struct NativeLines {
    DwarfFile main, shared;
    GArray *units;         /* of Extent, by address */
    GHashTable *functions; /* a unit's offset -> GArray of Extent, by address */
    GStringChunk *strings;
};

static void add_extents(Dwarf_Die *die, GArray *extents)
{
    Extent extent = {.die = *die};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(die, at, &base, &extent.range.start, &extent.range.end)) > 0;)
        if (extent.range.start &&
            extent.range.start < extent.range.end) /* 0: the linker dropped it */
            g_array_append_val(extents, extent);
}

static int compare_extents(const void *left, const void *right)
{
    const Extent *a = left, *b = right;
    return a->range.start < b->range.start ? -1 : a->range.start > b->range.start;
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Extent *extent = element;
    return address < extent->range.start ? -1 : address >= extent->range.end;
}

static Dwarf_Die *find_extent(const GArray *extents, uint64_t address)
{
    Extent *extent = extents->len ? bsearch(&address, extents->data, extents->len, sizeof *extent,
                                            compare_address)
                                  : nullptr;
    return extent ? &extent->die : nullptr;
}

/* From the units themselves, since clang writes no .debug_aranges. */
static void index_units(NativeLines *lines)
{
    Dwarf_Die unit;
    size_t header_size;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(lines->main.dwarf, at, &next, &header_size, nullptr, nullptr, nullptr) == 0;
         at = next)
        if (dwarf_offdie(lines->main.dwarf, at + header_size, &unit))
            add_extents(&unit, lines->units);
    g_array_sort(lines->units, compare_extents);
}

NativeLines *native_lines_open(ElfFile *file, const Proc *proc)
{
    NativeLines *lines = g_new0(NativeLines, 1);
    lines->units = g_array_new(false, false, sizeof(Extent));
    lines->functions =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    lines->strings = g_string_chunk_new(4096);
    if (!dwarf_file_open(&lines->main, file)) {
        native_lines_free(lines);
        return nullptr;
    }
    g_autoptr(ElfFile) shared = debug_file_find_shared(file, proc);
    if (shared && dwarf_file_open(&lines->shared, shared))
        dwarf_setalt(lines->main.dwarf, lines->shared.dwarf);
    index_units(lines);
    return lines;
}

void native_lines_free(NativeLines *lines)
{
    if (!lines)
        return;
    dwarf_file_close(&lines->main);
    dwarf_file_close(&lines->shared);
    g_array_unref(lines->units);
    g_hash_table_unref(lines->functions);
    g_string_chunk_free(lines->strings);
    g_free(lines);
}

/* libdw's own dwarf_getfuncs and dwarf_getscopes recurse as deep as the file tells them to. */
static void index_functions(Dwarf_Die *parent, GArray *functions, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_extents(&child, functions);
        /* A lambda's code lies inside a class, inside the function that defines it. */
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type)
            index_functions(&child, functions, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static Dwarf_Die *find_function(NativeLines *lines, Dwarf_Die *unit, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
    GArray *functions = g_hash_table_lookup(lines->functions, key);
    if (!functions) {
        functions = g_array_new(false, false, sizeof(Extent));
        index_functions(unit, functions, 0);
        g_array_sort(functions, compare_extents);
        g_hash_table_insert(lines->functions, key, functions);
    }
    return find_extent(functions, address);
}

/* Moves `scope` to its child that holds `address`. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    do
        if (dwarf_haspc(scope, address) > 0)
            return true;
    while (dwarf_siblingof(scope, scope) == 0);
    return false;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *function_name(NativeLines *lines, Dwarf_Die *function)
{
    /* In C, a linkage name is only an internal alias, such as glibc's __GI_ names. */
    const char *symbol = string_attribute(function, DW_AT_linkage_name);
    if (!symbol || !g_str_has_prefix(symbol, "_Z"))
        return string_attribute(function, DW_AT_name);
    g_autofree char *name = demangle(symbol);
    return g_string_chunk_insert_const(lines->strings, name);
}

static void set_position(NativeLines *lines, Dwarf_Die *unit, const char *file, uint32_t line,
                         NativeFrame *frame)
{
    if (!file || !line)
        return;
    const char *folder = string_attribute(unit, DW_AT_comp_dir);
    g_autofree char *path = folder && g_path_is_absolute(folder)
                                ? g_canonicalize_filename(file, folder)
                                : g_strdup(file);
    frame->file = g_string_chunk_insert_const(lines->strings, path);
    frame->line = line;
}

static void set_call_position(NativeLines *lines, Dwarf_Die *unit, Dwarf_Die *call,
                              NativeFrame *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, nullptr) == 0)
        set_position(lines, unit, dwarf_filesrc(files, file, nullptr, nullptr), line, caller);
}

size_t native_lines_resolve(NativeLines *lines, uint64_t address, NativeFrame *frames,
                            size_t capacity)
{
    Dwarf_Die *unit = find_extent(lines->units, address);
    if (!unit)
        return 1;
    size_t count = 1;
    const Dwarf_Die *function = find_function(lines, unit, address);
    Dwarf_Die scope = function ? *function : (Dwarf_Die){};
    for (int depth = 0; function && depth < MAX_SCOPE_DEPTH && enter_scope(&scope, address);
         depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        set_call_position(lines, unit, &scope, &frames[count - 1]);
        const char *name = function_name(lines, &scope);
        if (count == capacity || !name)
            return count;
        frames[count++] = (NativeFrame){.name = name};
    }
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0)
        set_position(lines, unit, dwarf_linesrc(row, nullptr, nullptr), line, &frames[count - 1]);
    return count;
}
