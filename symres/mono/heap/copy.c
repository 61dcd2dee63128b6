/*
 * Outside a collection's pause no object moves: concurrent marking only sets bits, and sweeping
 * only clears dead objects. So a copy taken at any moment when SGen's lock is free is consistent.
 */
#include "symres/mono/heap/copy.h"

#include "symres/mono/heap/pages.h"

#include <stdatomic.h>

enum {
    PIECE_LIMIT = 1 << 20, /* bytes in one read, so that threads share the work evenly */
    PIECES_PER_THREAD = 16,
    THREAD_LIMIT = 8, /* more gain nothing, since memory bandwidth is the bound */
    BLOCK_WORDS = BLOCK_SIZE / WORD,
    REGION_BLOCKS = 1 << 19,
    REGIONS = (UINT64_C(1) << ADDRESS_BITS) / BLOCK_SIZE / REGION_BLOCKS,
};

/* MSBlockInfo.state */
enum {
    BLOCK_SWEPT,
    BLOCK_MARKING,
    BLOCK_CHECKING,
    BLOCK_NEEDS_SWEEPING,
    BLOCK_SWEEPING,
};

typedef struct {
    uint64_t address, size;
    uint64_t *to;
} Piece;

typedef struct {
    Memory *memory;
    GArray *pieces;
    uint64_t *end; /* of the pieces so far, in the copy */
    atomic_uint next;
    atomic_bool failed;
} Transfer;

uint64_t heap_copy_size(const HeapSpaces *spaces)
{
    uint64_t size = spaces->nursery.end - spaces->nursery.start;
    size += (uint64_t)spaces->blocks->len * BLOCK_SIZE;
    for (guint i = 0; i < spaces->large->len && size <= HEAP_COPY_LIMIT; i++)
        size += g_array_index(spaces->large, LargeObject, i).needed;
    return size;
}

HeapCopy *heap_copy_new(uint64_t room, uint64_t expected)
{
    HeapCopy *copy = g_new0(HeapCopy, 1);
    /* The spare words let a header be read whole at the very end. */
    copy->words = pages_new(room + ARRAY_ELEMENTS);
    copy->room = room;
    copy->used_regions = g_ptr_array_new_with_free_func(pages_free);
    for (uint64_t at = 0; at < expected; at += MEMORY_PAGE_SIZE)
        ((volatile uint64_t *)copy->words)[at / WORD] = 0;
    return copy;
}

void heap_copy_free(HeapCopy *copy)
{
    if (!copy)
        return;
    pages_free(copy->words);
    heap_spaces_free(copy->spaces);
    g_free(copy->large_places);
    pages_free(copy->regions);
    g_ptr_array_unref(copy->used_regions);
    g_free(copy);
}

static void plan(Transfer *transfer, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += PIECE_LIMIT) {
        Piece piece = {address + done, MIN(size - done, PIECE_LIMIT), transfer->end};
        g_array_append_val(transfer->pieces, piece);
        transfer->end += piece.size / WORD;
    }
}

static void *transfer_pieces(void *data)
{
    Transfer *transfer = data;
    for (guint i; !transfer->failed && (i = transfer->next++) < transfer->pieces->len;) {
        const Piece *piece = &g_array_index(transfer->pieces, Piece, i);
        if (!memory_read(transfer->memory, piece->address, piece->to, piece->size))
            transfer->failed = true;
    }
    return nullptr;
}

static bool run(Transfer *transfer)
{
    guint helpers = MIN(g_get_num_processors(), THREAD_LIMIT) - 1;
    helpers = MIN(helpers, transfer->pieces->len / PIECES_PER_THREAD);
    GThread *threads[THREAD_LIMIT];
    for (guint i = 0; i < helpers; i++)
        threads[i] = g_thread_try_new("copy", transfer_pieces, transfer, nullptr);
    transfer_pieces(transfer);
    for (guint i = 0; i < helpers; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    return !transfer->failed;
}

bool heap_copy_fill(HeapCopy *copy, HeapSpaces *spaces, Memory *memory)
{
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
    Transfer transfer = {.memory = memory, .pieces = pieces, .end = copy->words};
    copy->spaces = spaces;
    for (HeapSpace space = SPACE_NURSERY; space < SPACE_LARGE; space++) {
        g_autoptr(GArray) ranges = heap_spaces_ranges(spaces, space);
        for (guint i = 0; i < ranges->len; i++) {
            AddressRange range = g_array_index(ranges, AddressRange, i);
            plan(&transfer, range.start, range.end - range.start);
        }
        copy->space_ends[space] = transfer.end - copy->words;
    }
    copy->large_places = g_new(uint32_t, spaces->large->len);
    for (guint i = 0; i < spaces->large->len; i++) {
        const LargeObject *object = &g_array_index(spaces->large, LargeObject, i);
        copy->large_places[i] = transfer.end - copy->words;
        plan(&transfer, object->address, object->needed);
    }
    copy->space_ends[SPACE_LARGE] = transfer.end - copy->words;
    return run(&transfer);
}

void heap_copy_index(HeapCopy *copy)
{
    const GArray *blocks = copy->spaces->blocks;
    copy->regions = pages_new_array(CopiedBlock *, REGIONS);
    for (guint i = 0; i < blocks->len; i++) {
        uint64_t number = g_array_index(blocks, uint64_t, i) / BLOCK_SIZE;
        uint32_t place = copy->space_ends[SPACE_NURSERY] + i * BLOCK_WORDS;
        uint16_t object_size = copy->words[place];
        /* A block that the sweeper is freeing has been cleared. */
        if (object_size < OBJECT_HEADER || object_size % WORD || number / REGION_BLOCKS >= REGIONS)
            continue;
        CopiedBlock **region = &copy->regions[number / REGION_BLOCKS];
        if (!*region)
            g_ptr_array_add(copy->used_regions,
                            *region = pages_new_array(CopiedBlock, REGION_BLOCKS));
        (*region)[number % REGION_BLOCKS] = (CopiedBlock){place, object_size};
    }
}

static const CopiedBlock *find_block(const HeapCopy *copy, uint64_t address)
{
    uint64_t number = address / BLOCK_SIZE;
    const CopiedBlock *region =
        number / REGION_BLOCKS < REGIONS ? copy->regions[number / REGION_BLOCKS] : nullptr;
    return region && region[number % REGION_BLOCKS].object_size ? &region[number % REGION_BLOCKS]
                                                                : nullptr;
}

static bool locate_in_block(const CopiedBlock *block, uint32_t offset, HeapSlot *slot)
{
    uint32_t inside = (offset - BLOCK_OBJECTS) % block->object_size, start = offset - inside;
    *slot = (HeapSlot){block->place + start / WORD, block->object_size / WORD, block->object_size,
                       inside};
    return offset >= BLOCK_OBJECTS && start + block->object_size <= BLOCK_SIZE;
}

static bool locate_large(const HeapCopy *copy, uint64_t address, HeapSlot *slot)
{
    const LargeObject *objects = (LargeObject *)copy->spaces->large->data;
    for (guint low = 0, high = copy->spaces->large->len; low < high;) {
        guint middle = low + (high - low) / 2;
        const LargeObject *object = &objects[middle];
        if (address < object->address) {
            high = middle;
        } else if (address - object->address >= object->size) {
            low = middle + 1;
        } else {
            *slot = (HeapSlot){copy->large_places[middle], object->needed / WORD, object->size,
                               address - object->address};
            return true;
        }
    }
    return false;
}

bool heap_copy_locate(const HeapCopy *copy, uint64_t address, HeapSlot *slot)
{
    if (address_range_holds(copy->spaces->nursery, address)) {
        uint32_t place = (address - copy->spaces->nursery.start) / WORD;
        uint32_t rest = copy->space_ends[SPACE_NURSERY] - place;
        *slot = (HeapSlot){place, rest, (uint64_t)rest * WORD, address % WORD};
        return true;
    }
    const CopiedBlock *block = find_block(copy, address);
    return block ? locate_in_block(block, address % BLOCK_SIZE, slot)
                 : locate_large(copy, address, slot);
}

HeapSpace heap_copy_space(const HeapCopy *copy, uint32_t place)
{
    return (place >= copy->space_ends[SPACE_NURSERY]) + (place >= copy->space_ends[SPACE_MAJOR]);
}

static bool has_marks(const uint64_t *marks)
{
    for (size_t i = 0; i < BLOCK_WORDS / 64; i++)
        if (marks[i])
            return true;
    return false;
}

bool heap_copy_awaits_sweep(const HeapCopy *copy, uint32_t place)
{
    if (heap_copy_space(copy, place) != SPACE_MAJOR)
        return false;
    uint32_t index = (place - copy->space_ends[SPACE_NURSERY]) % BLOCK_WORDS;
    const uint64_t *block = &copy->words[place - index], *marks = block + BLOCK_MARKS / WORD;
    uint32_t state = block[0] >> BLOCK_STATE * CHAR_BIT;
    /* The marks are partial until marking ends, and are cleared as the block's sweep ends. */
    bool marks_are_final = state == BLOCK_MARKING    ? copy->spaces->sweeping
                           : state == BLOCK_SWEEPING ? has_marks(marks)
                                                     : state != BLOCK_SWEPT;
    return marks_are_final && !(marks[index / 64] >> index % 64 & 1);
}
