/*
 * The nursery is one range, handed out from a list of free fragments. The major heap is a list of
 * aligned blocks, each holding objects of one size. An object over 8,000 bytes follows a header of
 * its own, which up to 6.8 starts with a link to the next.
 */
#include "symres/mono/heap/spaces.h"

#include "symres/mono/heap/array_list.h"
#include "symres/mono/heap/descriptor.h"

enum {
    NURSERY_LIMIT_BITS = 35, /* SGEN_MAX_NURSERY_SIZE */
    LARGE_LIMIT_BITS = 40,
};

/* LOSObject without its link, and the start of the object. */
typedef struct {
    uint64_t size; /* the lowest bit is a mark */
    uint64_t cards;
    uint64_t vtable;
} LargeHeader;

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void sort_by_address(GArray *array)
{
    g_array_sort(array, compare_addresses);
}

/* Brent's test: whether a walk that has taken `steps` has come back to where it has been. */
static bool is_looping(uint64_t *landmark, uint64_t link, uint64_t steps)
{
    if (link == *landmark)
        return true;
    if (!(steps & (steps - 1)))
        *landmark = link;
    return false;
}

static bool read_nursery(HeapSpaces *spaces, const HeapTarget *target, Memory *memory)
{
    AddressRange *nursery = &spaces->nursery;
    if (!memory_read(memory, memory_read_u64(memory, target->globals.nursery), nursery,
                     sizeof *nursery) ||
        nursery->end <= nursery->start || (nursery->start | nursery->end) % WORD ||
        (nursery->end - nursery->start - 1) >> NURSERY_LIMIT_BITS)
        return false;

    /* The lowest bit of a link marks a fragment that is being removed. */
    uint64_t link = target->globals.fragments + FRAGMENTS_HEAD, landmark = 0;
    for (uint64_t steps = 0; (link = memory_read_u64(memory, link) & ~UINT64_C(1)); steps++) {
        AddressRange free;
        if (is_looping(&landmark, link, steps) ||
            !memory_read(memory, link + FRAGMENT_FREE, &free, sizeof free))
            return false;
        if (free.start < free.end && (free.start | free.end) % WORD == 0)
            g_array_append_val(spaces->unallocated, free);
    }
    sort_by_address(spaces->unallocated);
    return true;
}

static bool read_blocks(HeapSpaces *spaces, const HeapTarget *target, Memory *memory)
{
    g_autoptr(GArray) slots = array_list_read(memory, target->globals.blocks);
    if (!slots)
        return false;
    sort_by_address(slots);
    uint64_t previous = 0; /* which also skips the slots of freed blocks */
    for (guint i = 0; i < slots->len; i++) {
        uint64_t block = g_array_index(slots, uint64_t, i) & ~(uint64_t)LIST_TAG_MASK;
        if (block % BLOCK_SIZE)
            return false;
        if (block != previous)
            g_array_append_val(spaces->blocks, block);
        previous = block;
    }
    spaces->empty_bytes =
        (uint64_t)memory_read_u32(memory, target->globals.empty_block_count) * BLOCK_SIZE;
    spaces->sweeping = memory_read_u32(memory, target->globals.sweep_state) > SWEEP_STATE_MARKING;
    return true;
}

static bool add_large(HeapSpaces *spaces, const HeapTarget *target, Memory *vtables,
                      const LargeHeader *header, uint64_t header_address)
{
    LargeObject object = {.address = header_address + offsetof(LargeHeader, vtable),
                          .size = (header->size & ~UINT64_C(1)) + WORD - 1};
    object.size -= object.size % WORD;
    if (object.size < ARRAY_ELEMENTS || object.size >> LARGE_LIMIT_BITS || object.address % WORD)
        return false;
    uint64_t descriptor =
        memory_read_u64(vtables, header->vtable + target->mono->vtable_descriptor);
    object.needed = descriptor_needs_contents(descriptor) ? object.size : ARRAY_ELEMENTS;
    g_array_append_val(spaces->large, object);
    return true;
}

static bool read_large_linked(HeapSpaces *spaces, const HeapTarget *target, Memory *memory,
                              Memory *vtables)
{
    struct {
        uint64_t next;
        LargeHeader header;
    } node = {.next = memory_read_u64(memory, target->globals.large_objects)};
    uint64_t landmark = 0;
    for (uint64_t at; (at = node.next);)
        if (is_looping(&landmark, at, spaces->large->len) ||
            !memory_read(memory, at, &node, sizeof node) ||
            !add_large(spaces, target, vtables, &node.header, at + sizeof node.next))
            return false;
    return true;
}

static bool read_large_array(HeapSpaces *spaces, const HeapTarget *target, Memory *memory,
                             Memory *vtables)
{
    g_autoptr(GArray) slots = array_list_read(memory, target->globals.large_objects);
    for (guint i = 0; slots && i < slots->len; i++) {
        uint64_t at = g_array_index(slots, uint64_t, i) & ~(uint64_t)LIST_TAG_MASK;
        LargeHeader header;
        if (at && !(memory_read(memory, at, &header, sizeof header) &&
                    add_large(spaces, target, vtables, &header, at)))
            return false;
    }
    return slots;
}

static bool read_large(HeapSpaces *spaces, const HeapTarget *target, Memory *memory)
{
    g_autoptr(Memory) vtables = memory_cache_new(memory);
    bool read = (target->globals.large_objects_in_array ? read_large_array : read_large_linked)(
        spaces, target, memory, vtables);
    sort_by_address(spaces->large);
    return read;
}

HeapSpaces *heap_spaces_read(const HeapTarget *target, Memory *memory)
{
    g_autoptr(HeapSpaces) spaces = g_new0(HeapSpaces, 1);
    spaces->unallocated = g_array_new(false, false, sizeof(AddressRange));
    spaces->blocks = g_array_new(false, false, sizeof(uint64_t));
    spaces->large = g_array_new(false, false, sizeof(LargeObject));
    return read_nursery(spaces, target, memory) && read_blocks(spaces, target, memory) &&
                   read_large(spaces, target, memory)
               ? g_steal_pointer(&spaces)
               : nullptr;
}

void heap_spaces_free(HeapSpaces *spaces)
{
    if (!spaces)
        return;
    g_array_unref(spaces->unallocated);
    g_array_unref(spaces->blocks);
    g_array_unref(spaces->large);
    g_free(spaces);
}

/* Adds the aligned range around some bytes, joined to the last range where they meet. */
static void add_range(GArray *ranges, uint64_t start, uint64_t size, uint64_t alignment)
{
    AddressRange range = {start & -alignment, (start + size + alignment - 1) & -alignment};
    AddressRange *last =
        ranges->len ? &g_array_index(ranges, AddressRange, ranges->len - 1) : nullptr;
    if (last && range.start <= last->end)
        last->end = MAX(last->end, range.end);
    else
        g_array_append_val(ranges, range);
}

GArray *heap_spaces_ranges(const HeapSpaces *spaces, HeapSpace space)
{
    GArray *ranges = g_array_new(false, false, sizeof(AddressRange));
    if (space == SPACE_NURSERY)
        g_array_append_val(ranges, spaces->nursery);
    for (guint i = 0; space == SPACE_MAJOR && i < spaces->blocks->len; i++)
        add_range(ranges, g_array_index(spaces->blocks, uint64_t, i), BLOCK_SIZE, BLOCK_SIZE);
    for (guint i = 0; space == SPACE_LARGE && i < spaces->large->len; i++) {
        const LargeObject *object = &g_array_index(spaces->large, LargeObject, i);
        bool in_section = object->size + sizeof(LargeHeader) <= SECTION_SIZE - SECTION_HEADER;
        add_range(ranges, object->address, object->size,
                  in_section ? SECTION_SIZE : MEMORY_PAGE_SIZE);
    }
    return ranges;
}

uint64_t heap_spaces_capacity(const HeapSpaces *spaces, HeapSpace space)
{
    g_autoptr(GArray) ranges = heap_spaces_ranges(spaces, space);
    uint64_t bytes = space == SPACE_MAJOR ? spaces->empty_bytes : 0;
    for (guint i = 0; i < ranges->len; i++)
        bytes += g_array_index(ranges, AddressRange, i).end -
                 g_array_index(ranges, AddressRange, i).start;
    return bytes;
}
