/*
 * The JIT tables list methods and some trampolines. The other stubs lie between them, in the same
 * anonymous executable memory, and are found by scanning the gaps. AOT code is left out: it is
 * mapped from a file, and tools that read a perf map look in that file instead.
 */
#include "symres/code_map.h"

#include "symres/mono/trampoline.h"
#include "symres/symbolizer.h"

#include <inttypes.h>

enum {
    MOST_GAP_SIZE = 16 << 20, /* Mono fills its chunks in order; a larger gap is not its own */
};

typedef struct {
    AddressRange range;
    char *name;
} Entry;

struct CodeMap {
    AddressSpace *space;
    MonoRuntime *runtime;
    GArray *entries;
};

/* What one update reads through. */
typedef struct {
    const CodeMap *map;
    Symbolizer *symbolizer;
    Memory *cache;
    GArray *entries;
} Reading;

static void entry_clear(void *entry)
{
    g_free(((Entry *)entry)->name);
}

static GArray *entries_new(void)
{
    GArray *entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(entries, entry_clear);
    return entries;
}

CodeMap *code_map_new(AddressSpace *space, MonoRuntime *runtime)
{
    CodeMap *map = g_new(CodeMap, 1);
    *map = (CodeMap){space, runtime, entries_new()};
    return map;
}

void code_map_free(CodeMap *map)
{
    if (map)
        g_array_unref(map->entries);
    g_free(map);
}

static void add_entry(GArray *entries, AddressRange range, const char *name)
{
    if (!name)
        return;
    Entry entry = {range, g_utf8_make_valid(name, -1)};
    for (char *at = entry.name; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    g_array_append_val(entries, entry);
}

static void move_entry(GArray *to, Entry *entry)
{
    g_array_append_vals(to, entry, 1);
    entry->name = nullptr;
}

static bool same_code(const JitInfo *left, const JitInfo *right)
{
    return left->address == right->address && left->method == right->method &&
           left->trampoline == right->trampoline && left->code_start == right->code_start &&
           left->code_size == right->code_size && left->flags == right->flags;
}

static char *read_name(const Reading *reading, Memory *memory, const JitInfo *info)
{
    g_autoptr(CompiledCode) code = symbolizer_read_code(reading->symbolizer, memory, info->address);
    return same_code(&code->info, info) ? g_steal_pointer(&code->name) : nullptr;
}

static bool is_dynamic(const MonoRuntime *runtime, Memory *memory, const JitInfo *info)
{
    const struct mono_layout *at = mono_runtime_layout(runtime);
    return memory_read_u32(memory, info->method + at->method_flags) >> at->method_dynamic_bit & 1;
}

static char *name_compiled(const Reading *reading, const JitInfo *info)
{
    MonoRuntime *runtime = reading->map->runtime;
    Memory *live = address_space_memory(reading->map->space);
    /* Naming one searches the JIT table, which may have moved since its pages were cached. */
    if (info->trampoline)
        return read_name(reading, live, info);
    if (!is_dynamic(runtime, live, info) && !is_dynamic(runtime, reading->cache, info))
        return read_name(reading, reading->cache, info);

    /* At any moment a dynamic method can go, and another take the very same addresses. */
    g_autofree char *before = read_name(reading, live, info);
    JitInfo now;
    bool alive =
        mono_runtime_find_code(runtime, live, info->code_start, &now) && same_code(&now, info);
    g_autofree char *after = alive ? read_name(reading, live, info) : nullptr;
    return g_strcmp0(before, after) == 0 ? g_steal_pointer(&after) : nullptr;
}

static void add_stubs(const Reading *reading, AddressRange gap)
{
    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(AddressRange));
    gap.end = MIN(gap.end, gap.start + MOST_GAP_SIZE);
    if (gap.start < gap.end)
        trampoline_scan(reading->map->runtime, reading->cache, gap, stubs);
    for (guint i = 0; i < stubs->len; i++) {
        AddressRange stub = g_array_index(stubs, AddressRange, i);
        Symbol symbols[SYMBOL_INLINE_LIMIT];
        symbolizer_resolve(reading->symbolizer, reading->cache, stub.start, nullptr, symbols);
        if (symbols[0].kind == SYMBOL_TRAMPOLINE)
            add_entry(reading->entries, stub, symbols[0].name);
    }
}

static int compare_starts(const void *left, const void *right)
{
    uint64_t a = ((const JitInfo *)left)->code_start, b = ((const JitInfo *)right)->code_start;
    return (a > b) - (a < b);
}

static GArray *list_table(const Reading *reading)
{
    GArray *table =
        mono_runtime_list_code(reading->map->runtime, address_space_memory(reading->map->space));
    g_array_sort(table, compare_starts);
    return table;
}

/* Entries for the code that is in the JIT tables both before and after its name is read. */
static GArray *read_compiled(const Reading *reading)
{
    g_autoptr(GArray) before = list_table(reading);
    g_autofree char **names = g_new(char *, before->len);
    for (guint i = 0; i < before->len; i++)
        names[i] = name_compiled(reading, &g_array_index(before, JitInfo, i));

    g_autoptr(GArray) after = list_table(reading);
    GArray *compiled = entries_new();
    for (guint i = 0, match; i < before->len; i++) {
        const JitInfo *info = &g_array_index(before, JitInfo, i);
        if (g_array_binary_search(after, info, compare_starts, &match) &&
            same_code(info, &g_array_index(after, JitInfo, match)))
            add_entry(compiled,
                      (AddressRange){info->code_start, info->code_start + info->code_size},
                      names[i]);
        g_free(names[i]);
    }
    return compiled;
}

static void read_code(const Reading *reading)
{
    AddressSpace *space = reading->map->space;
    address_space_refresh(space);
    g_autoptr(GArray) compiled = read_compiled(reading);
    guint next = 0;
    uint64_t done = 0;
    for (size_t i = 0; i < address_space_region_count(space); i++) {
        CodeRegion region = *address_space_region(space, i);
        if (region.module)
            continue;
        done = MAX(done, region.start);
        for (; next < compiled->len; next++) {
            Entry *entry = &g_array_index(compiled, Entry, next);
            if (entry->range.start >= region.end)
                break;
            if (entry->range.start < done) /* in a file, or listed twice */
                continue;
            add_stubs(reading, (AddressRange){done, entry->range.start});
            done = entry->range.end;
            move_entry(reading->entries, entry);
        }
        add_stubs(reading, (AddressRange){done, region.end});
    }
}

/* Moves all of `current` into one array, with what of `former` it does not overlap. */
static GArray *merge(GArray *former, GArray *current)
{
    GArray *merged = entries_new();
    guint next = 0;
    for (guint i = 0; i < former->len; i++) {
        Entry *old = &g_array_index(former, Entry, i);
        while (next < current->len &&
               g_array_index(current, Entry, next).range.end <= old->range.start)
            move_entry(merged, &g_array_index(current, Entry, next++));
        if (next == current->len ||
            g_array_index(current, Entry, next).range.start >= old->range.end)
            move_entry(merged, old);
    }
    while (next < current->len)
        move_entry(merged, &g_array_index(current, Entry, next++));
    return merged;
}

bool code_map_update(CodeMap *map)
{
    /* Nothing tells us of an unloaded domain, so nothing is remembered from the last time. */
    mono_runtime_forget(map->runtime);
    Memory *live = address_space_memory(map->space);
    g_autoptr(Memory) cache = memory_cache_new(live);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(map->space, false);
    g_autoptr(GArray) current = entries_new();
    read_code(&(Reading){map, symbolizer, cache, current});

    g_autoptr(GArray) domains = mono_runtime_domains(map->runtime, live);
    if (!domains->len)
        return false;
    g_autoptr(GArray) former = map->entries;
    map->entries = merge(former, current);
    return true;
}

size_t code_map_count(const CodeMap *map)
{
    return map->entries->len;
}

char *code_map_text(const CodeMap *map)
{
    GString *text = g_string_new(nullptr);
    for (guint i = 0; i < map->entries->len; i++) {
        const Entry *entry = &g_array_index(map->entries, Entry, i);
        g_string_append_printf(text, "%" PRIx64 " %" PRIx64 " %s\n", entry->range.start,
                               entry->range.end - entry->range.start, entry->name);
    }
    return g_string_free(text, false);
}
