/*
 * A stale word must not revive an object that the collector has already given up, because that
 * object's references may by now lead anywhere. In the major heap such objects lie in blocks that
 * await sweeping. In the nursery they lie in the fragments not yet handed out. The rest of the
 * nursery is objects end to end, with zeros or filler arrays between them.
 */
#include "symres/mono/heap/conservative.h"

#include "symres/mono/heap/pages.h"

enum {
    SMALL_OBJECT_LIMIT = 8000, /* SGEN_MAX_SMALL_OBJ_SIZE */
};

/* The type of the object at `place`, if it has one and fits in `room` bytes. */
static const HeapType *type_at(const HeapCopy *copy, HeapTypes *types, uint32_t place,
                               uint64_t room)
{
    const uint64_t *object = &copy->words[place];
    HeapSlot slot;
    /* A free slot starts with a link to the next, which need not be read to be refused. */
    if (!object[0] || heap_copy_locate(copy, object[0], &slot))
        return nullptr;
    const HeapType *type = heap_types_find(types, object[0]);
    return type && heap_object_size(type, object) <= room ? type : nullptr;
}

/* A filler has -1 for its lock word, and its contents are stale. 0 for anything else. */
static uint64_t filler_size(const uint64_t *object, HeapTypes *types)
{
    if (!object[0] || object[OBJECT_LOCK / WORD] != UINT64_MAX)
        return 0;
    uint64_t element = heap_types_filler_element_size(types, object[0]);
    return element ? ARRAY_ELEMENTS + element * (uint32_t)object[ARRAY_LENGTH / WORD] : 0;
}

static void find_starts(uint8_t *starts, const HeapCopy *copy, HeapTypes *types, uint64_t place,
                        uint64_t end)
{
    while (place < end) {
        const uint64_t *object = &copy->words[place];
        uint64_t size = filler_size(object, types);
        const HeapType *type =
            size ? nullptr
                 : type_at(copy, types, place, MIN((end - place) * WORD, SMALL_OBJECT_LIMIT));
        if (type) {
            starts[place / CHAR_BIT] |= 1 << place % CHAR_BIT;
            size = heap_object_size(type, object);
        }
        place += MAX(size / WORD, 1);
    }
}

/* A bit for each word of the nursery, set where an object starts. */
static uint8_t *nursery_starts(const HeapCopy *copy, HeapTypes *types)
{
    const HeapSpaces *spaces = copy->spaces;
    uint64_t end = copy->space_ends[SPACE_NURSERY], place = 0;
    uint8_t *starts = pages_new(end / CHAR_BIT + 1);
    for (guint i = 0; i < spaces->unallocated->len; i++) {
        AddressRange free = g_array_index(spaces->unallocated, AddressRange, i);
        if (!address_range_holds(spaces->nursery, free.start))
            continue;
        find_starts(starts, copy, types, place, (free.start - spaces->nursery.start) / WORD);
        place = MAX(place, (free.end - spaces->nursery.start) / WORD);
    }
    find_starts(starts, copy, types, place, end);
    return starts;
}

/* Moves a slot in the nursery back to the last start of an object. */
static bool back_to_start(HeapSlot *slot, const uint8_t *starts)
{
    while (!(starts[slot->place / CHAR_BIT] >> slot->place % CHAR_BIT & 1)) {
        if (!slot->place || slot->offset >= SMALL_OBJECT_LIMIT)
            return false;
        slot->place--;
        slot->offset += WORD;
        slot->size += WORD;
    }
    return true;
}

static uint64_t resolve(uint64_t address, const HeapCopy *copy, HeapTypes *types,
                        const uint8_t *starts)
{
    HeapSlot slot;
    if (!heap_copy_locate(copy, address, &slot) || heap_copy_awaits_sweep(copy, slot.place) ||
        (heap_copy_space(copy, slot.place) == SPACE_NURSERY && !back_to_start(&slot, starts)))
        return 0;
    const HeapType *type = type_at(copy, types, slot.place, slot.size);
    return type && slot.offset < heap_object_size(type, &copy->words[slot.place])
               ? address - slot.offset
               : 0;
}

void conservative_roots_resolve(HeapRoots *roots, const HeapCopy *copy, HeapTypes *types)
{
    auto_pages uint8_t *starts = nursery_starts(copy, types);
    for (HeapRootKind kind = 0; kind < ROOT_KINDS; kind++)
        for (guint i = 0; i < roots->of_kind[kind]->len; i++) {
            HeapRoot *root = &g_array_index(roots->of_kind[kind], HeapRoot, i);
            if (root->conservative)
                root->value = resolve(root->value, copy, types, starts);
        }
}
