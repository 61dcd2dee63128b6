/*
 * Snapshots of a damaged heap. The input is a list of edits to a small valid one. Each picks a word
 * near one that is in use, and overwrites it with a number or with another such word.
 */
#include "symres/mono/heap/census.h"
#include "tests/unit/fake_heap.h"
#include "tests/unit/fake_memory.h"

#include <string.h>

typedef struct {
    uint16_t target, source; /* among the words in use; a `source` of 0 leaves `number` alone */
    int8_t step;             /* from the target, in words */
    int64_t number;          /* added to the source */
} __attribute__((packed)) Edit;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    fake_heap_populate(heap);
    uint64_t *words = (uint64_t *)heap->bytes;
    static size_t used[FAKE_HEAP_SIZE / WORD], count;
    for (size_t i = count ? G_N_ELEMENTS(used) : 0; i < G_N_ELEMENTS(used); i++)
        if (words[i])
            used[count++] = i;

    for (Edit edit; count && size >= sizeof edit; data += sizeof edit, size -= sizeof edit) {
        memcpy(&edit, data, sizeof edit);
        words[(used[edit.target % count] + edit.step) % G_N_ELEMENTS(used)] =
            (edit.source ? words[used[edit.source % count]] : 0) + edit.number;
    }
    g_autoptr(Memory) memory = fake_memory_new(FAKE_HEAP_BASE, heap->bytes, sizeof heap->bytes);
    g_autoptr(HeapGraph) graph = fake_heap_mark(heap, memory);
    if (graph)
        g_free(heap_census(graph));
    return 0;
}
