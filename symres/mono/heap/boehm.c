/*
 * Boehm keeps its state in one large struct, GC_arrays. The heap's size comes first, and somewhere
 * after it lies the table of the heap's sections, as pairs of a start and a size. The table is
 * known by its sizes, which add up to the heap's.
 */
#include "symres/mono/heap/boehm.h"

#include "symres/mono/heap/globals.h"
#include "symres/mono/heap/spaces.h"

enum {
    SEARCH_LIMIT = 1 << 20, /* bytes; GC_arrays is smaller even when built for large heaps */
    TRIES = 3,              /* since the heap may grow as we read */
};

static bool is_section(const uint64_t *pair)
{
    return pair[0] && pair[1] && (pair[0] | pair[1]) % MEMORY_PAGE_SIZE == 0 &&
           pair[0] + pair[1] > pair[0];
}

static GArray *sections_in(const uint64_t *words, size_t count)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(AddressRange));
    for (size_t at = 1; at + 1 < count; at++) {
        uint64_t total = 0;
        size_t end = at;
        for (; end + 1 < count && total < words[0] && is_section(&words[end]); end += 2) {
            g_array_append_val(ranges, ((AddressRange){words[end], words[end] + words[end + 1]}));
            total += words[end + 1];
        }
        if (total && total == words[0]) {
            sort_by_address(ranges);
            return g_steal_pointer(&ranges);
        }
        g_array_set_size(ranges, 0);
    }
    return nullptr;
}

GArray *boehm_heap_ranges(const MonoBinary *binary, uint64_t bias, Memory *memory, GError **error)
{
    ElfFile *file = mono_binary_file(binary);
    AddressRange export = {}, bss = {};
    elf_file_export(file, "mono_gc_get_heap_size", &export);
    elf_file_section(file, ".bss", &bss);
    uint64_t state = collector_first_variable(binary, bias, export.start + bias);
    size_t size =
        address_range_holds(bss, state - bias) ? MIN(bss.end + bias - state, SEARCH_LIMIT) : 0;
    g_autofree uint64_t *words = g_malloc(size);
    GArray *ranges = nullptr;
    for (int i = 0; i < TRIES && !ranges && size && memory_read(memory, state, words, size); i++)
        ranges = sections_in(words, size / sizeof *words);
    if (!ranges)
        collector_fail_to_find(binary, "heap sections", error);
    return ranges;
}
