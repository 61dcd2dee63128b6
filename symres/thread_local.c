/*
 * The thread pointer addresses the C library's thread descriptor. Its first word points to itself
 * and its second to the DTV, an array with a pointer to each module's block of `__thread`
 * variables. The descriptor also holds the values of the first 32 pthread keys, and pointers to
 * blocks with the rest. Slots are found by searching these for a known value, so neither the
 * library's version nor the way that the runtime was linked or loaded matters.
 */
#include "symres/thread_local.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    WORD = sizeof(uint64_t),
    DTV_OFFSET = 8,
    DTV_SIZE = 2048,        /* 128 modules that have thread-local variables */
    DESCRIPTOR_SIZE = 2304, /* glibc's struct pthread */
    DESCRIPTOR_ALIGNMENT = 64,
    BLOCK_SIZE = 2048, /* Mono's own variables take under 100 bytes; a static host adds its own */
    KEY_BLOCK_SIZE = 512, /* 32 keys of 16 bytes */
};

uint64_t thread_local_pointer(Memory *memory, pid_t tid)
{
    /* glibc registers a robust-futex list for every thread, and keeps it in the descriptor. */
    uint64_t head = 0;
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &head, &size) != 0 || head < DESCRIPTOR_SIZE)
        return 0;
    uint64_t words[DESCRIPTOR_SIZE / 2 / WORD];
    uint64_t start = head - head % DESCRIPTOR_ALIGNMENT - sizeof words;
    if (!memory_read(memory, start, words, sizeof words))
        return 0;
    for (size_t i = G_N_ELEMENTS(words); i > 0;) {
        i -= DESCRIPTOR_ALIGNMENT / WORD;
        if (words[i] == start + i * WORD)
            return words[i];
    }
    return 0;
}

typedef struct {
    Memory *memory;
    ThreadLocalTest test;
    void *data;
} Search;

/* The offset of the first word of the block that passes, or `size`. */
static uint32_t search_block(const Search *search, uint64_t block, uint32_t size)
{
    for (uint32_t offset = 0; offset < size; offset += WORD) {
        uint64_t value;
        if (!memory_read(search->memory, block + offset, &value, sizeof value))
            break;
        if (value >= MEMORY_PAGE_SIZE && value % WORD == 0 && search->test(value, search->data))
            return offset;
    }
    return size;
}

/*
 * Searches each block that the table points to. A search can run off one block into the next,
 * so the match nearest to the start of its block is the true one.
 */
static bool search_table(const Search *search, uint64_t table, uint32_t table_size,
                         uint32_t block_size, uint32_t offsets[2])
{
    uint32_t nearest = block_size;
    for (uint32_t entry = 0; entry < table_size; entry += WORD) {
        uint64_t block = memory_read_u64(search->memory, table + entry);
        uint32_t offset = search_block(search, block, nearest);
        if (offset < nearest) {
            offsets[0] = entry;
            offsets[1] = nearest = offset;
        }
    }
    return nearest < block_size;
}

bool thread_local_find(Memory *memory, uint64_t thread_pointer, ThreadLocalTest test, void *data,
                       struct task_slot *slot)
{
    Search search = {memory, test, data};
    *slot = (struct task_slot){1, {search_block(&search, thread_pointer, DESCRIPTOR_SIZE)}};
    if (slot->offsets[0] < DESCRIPTOR_SIZE)
        return true;

    /* glibc keeps the DTV's length, in entries of two words, just before it. */
    uint64_t dtv = memory_read_u64(memory, thread_pointer + DTV_OFFSET);
    uint64_t dtv_size = (memory_read_u64(memory, dtv - 2 * WORD) + 1) * 2 * WORD;
    *slot = (struct task_slot){3, {DTV_OFFSET}};
    if (search_table(&search, dtv, MIN(dtv_size, DTV_SIZE), BLOCK_SIZE, slot->offsets + 1))
        return true;

    *slot = (struct task_slot){.steps = 2};
    if (search_table(&search, thread_pointer, DESCRIPTOR_SIZE, KEY_BLOCK_SIZE, slot->offsets))
        return true;
    slot->steps = 0;
    return false;
}

uint64_t thread_local_read(Memory *memory, const struct task_slot *slot, uint64_t thread_pointer)
{
    uint64_t value = slot->steps ? thread_pointer : 0;
    for (uint32_t i = 0; i < slot->steps && value; i++)
        value = memory_read_u64(memory, value + slot->offsets[i]);
    return value;
}
