/* Open addressing over an array of rows. GHashTable would cost an allocation for each key. */
#include "reports/intern_table.h"

#include <string.h>

enum {
    FIRST_SLOTS = 64
};

typedef struct {
    uint32_t hash, id;
} Slot;

struct InternTable {
    size_t key_size, row_size;
    GArray *rows;
    Slot *slots;
    size_t mask;
};

static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
    /* The clock and the load address: unknown to a file's author, and free to read. */
    seed = (uint64_t)g_get_monotonic_time() << 32 ^ (uintptr_t)&seed;
}

static uint64_t mix(uint64_t value)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    unsigned __int128 product = (unsigned __int128)value * golden_ratio;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint32_t intern_hash(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t hash = seed + size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return mix(hash ^ word);
}

guint intern_hash_string(gconstpointer text)
{
    return intern_hash(text, strlen(text));
}

InternTable *intern_table_new(size_t key_size, size_t row_size)
{
    InternTable *table = g_new(InternTable, 1);
    *table = (InternTable){key_size, row_size, g_array_new(false, true, row_size),
                           g_new0(Slot, FIRST_SLOTS), FIRST_SLOTS - 1};
    g_array_set_size(table->rows, 1);
    return table;
}

void intern_table_free(InternTable *table)
{
    g_array_unref(table->rows);
    g_free(table->slots);
    g_free(table);
}

uint32_t intern_table_count(const InternTable *table)
{
    return table->rows->len - 1;
}

void *intern_table_row(const InternTable *table, uint32_t id)
{
    return table->rows->data + id * table->row_size;
}

static Slot *find_slot(const InternTable *table, const void *key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        Slot *slot = &table->slots[i & table->mask];
        if (!slot->id || (slot->hash == hash &&
                          !memcmp(intern_table_row(table, slot->id), key, table->key_size)))
            return slot;
    }
}

static void grow(InternTable *table)
{
    size_t mask = table->mask * 2 + 1;
    Slot *slots = g_new0(Slot, mask + 1);
    for (size_t old = 0; old <= table->mask; old++) {
        if (!table->slots[old].id)
            continue;
        size_t i = table->slots[old].hash;
        while (slots[i & mask].id)
            i++;
        slots[i & mask] = table->slots[old];
    }
    g_free(table->slots);
    table->slots = slots;
    table->mask = mask;
}

uint32_t intern_table_find(const InternTable *table, const void *key)
{
    return find_slot(table, key, intern_hash(key, table->key_size))->id;
}

uint32_t intern_table_add(InternTable *table, const void *key)
{
    uint32_t hash = intern_hash(key, table->key_size);
    Slot *slot = find_slot(table, key, hash);
    if (slot->id)
        return slot->id;
    uint32_t id = table->rows->len;
    *slot = (Slot){hash, id};
    g_array_set_size(table->rows, id + 1);
    memcpy(intern_table_row(table, id), key, table->key_size);
    if (id > table->mask / 4 * 3)
        grow(table);
    return id;
}
