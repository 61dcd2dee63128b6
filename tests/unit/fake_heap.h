/* A small SGen heap, laid out as Mono 6.8 would, for tests to fill and to damage. */
#pragma once

#include "symres/mono/heap/graph.h"

enum {
    FAKE_HEAP_BASE = 0x100000,
    FAKE_HEAP_SIZE = 0x20000,
    FAKE_SLOT_SIZE = 48, /* of the objects in its one major block */
};

typedef struct {
    uint8_t bytes[FAKE_HEAP_SIZE];
    HeapTarget target;
    MonoLayout mono;
    uint64_t block;
    uint64_t next[SPACES], next_native;
    uint64_t domain, stack, stack_end, thread_info, fragment;
} FakeHeap;

FakeHeap *fake_heap_new(void);
void fake_heap_free(FakeHeap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeHeap, fake_heap_free)

uint64_t *fake_heap_word(FakeHeap *heap, uint64_t address);

/* Each gives a vtable. `fields` names references, with spaces between: "left right". */
uint64_t fake_heap_class(FakeHeap *heap, const char *name, const char *fields);
uint64_t fake_heap_array_class(FakeHeap *heap, const char *name);
uint64_t fake_heap_ephemeron_class(FakeHeap *heap);

/* `values` are the object's fields, or the words of an array. */
uint64_t fake_heap_object(FakeHeap *heap, HeapSpace space, uint64_t vtable, size_t count,
                          const uint64_t *values);
#define FAKE_OBJECT(heap, space, vtable, ...)                                                      \
    fake_heap_object(heap, space, vtable, G_N_ELEMENTS(((uint64_t[]){__VA_ARGS__})),               \
                     (uint64_t[]){__VA_ARGS__})

/* Roots. */
void fake_heap_static(FakeHeap *heap, const char *klass, const char *field, uint64_t value);
void fake_heap_handle(FakeHeap *heap, size_t type, uint64_t value);
void fake_heap_push(FakeHeap *heap, uint64_t value); /* on the stack of thread "worker" */

/* Adds some of everything. */
void fake_heap_populate(FakeHeap *heap);

/* Takes a snapshot. nullptr if the reader refuses the heap. */
HeapGraph *fake_heap_mark(FakeHeap *heap, Memory *memory);
