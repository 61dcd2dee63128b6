/* The list never moves its slots: it adds buckets, each twice the size of the one before. */
#include "symres/mono/heap/array_list.h"

#include "symres/mono/heap/layout.h"

enum {
    READ_STEP = 1 << 16, /* slots, so that a false length fails before it costs memory */
};

static unsigned bucket_of(uint64_t index)
{
    return g_bit_storage(index / LIST_FIRST_BUCKET + 1) - 1;
}

static uint64_t bucket_start(unsigned bucket)
{
    return ((uint64_t)LIST_FIRST_BUCKET << bucket) - LIST_FIRST_BUCKET;
}

bool array_list_is_sound(Memory *memory, uint64_t list)
{
    /* The length is read first, since both only grow while the program runs. */
    uint32_t length = memory_read_u32(memory, list + LIST_LENGTH);
    uint32_t capacity = memory_read_u32(memory, list + LIST_CAPACITY);
    uint64_t buckets[LIST_BUCKETS];
    unsigned used = bucket_of(capacity);
    if (!memory_read(memory, list, buckets, sizeof buckets) || length > capacity ||
        bucket_start(used) != capacity)
        return false;
    for (unsigned i = 0; i < LIST_BUCKETS; i++)
        if (i != used && (buckets[i] != 0) != (i < used))
            return false;
    return true;
}

uint64_t array_list_slot(Memory *memory, uint64_t list, uint32_t index)
{
    unsigned bucket = bucket_of(index);
    return memory_read_u64(memory, list + bucket * WORD) + (index - bucket_start(bucket)) * WORD;
}

GArray *array_list_read(Memory *memory, uint64_t list)
{
    uint32_t length = memory_read_u32(memory, list + LIST_LENGTH);
    uint32_t capacity = memory_read_u32(memory, list + LIST_CAPACITY);
    length = MIN(length, capacity);
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(uint64_t));
    while (slots->len < length) {
        uint32_t done = slots->len;
        uint64_t end = MIN(length, bucket_start(bucket_of(done) + 1));
        uint32_t step = MIN(end - done, READ_STEP);
        g_array_set_size(slots, done + step);
        if (!memory_read(memory, array_list_slot(memory, list, done),
                         &g_array_index(slots, uint64_t, done), step * WORD))
            return nullptr;
    }
    return g_steal_pointer(&slots);
}
