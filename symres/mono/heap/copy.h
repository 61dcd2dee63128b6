/*
 * Our own copy of a heap's objects, taken while the process is paused and read after it resumes.
 * A place is an index into its words.
 */
#pragma once

#include "symres/mono/heap/spaces.h"

/* Places have 32 bits. */
#define HEAP_COPY_LIMIT (UINT64_C(30) << 30)

typedef struct {
    uint32_t place, object_size; /* both 0 where there is no block */
} CopiedBlock;

typedef struct {
    uint64_t *words; /* the nursery, then the blocks, then the large objects */
    uint64_t room;   /* in bytes */
    HeapSpaces *spaces;
    uint32_t space_ends[SPACES]; /* as places */
    uint32_t *large_places;
    CopiedBlock **regions; /* by an address's high bits, then its middle ones */
    GPtrArray *used_regions;
} HeapCopy;

/* The bytes that a copy of these spaces takes. */
uint64_t heap_copy_size(const HeapSpaces *spaces);

/* Sets aside `room` bytes, and touches the first `expected` now so that the pause need not. */
HeapCopy *heap_copy_new(uint64_t room, uint64_t expected);
void heap_copy_free(HeapCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapCopy, heap_copy_free)

/* Takes `spaces`, which must fit the room. Several threads read `memory` at once. */
bool heap_copy_fill(HeapCopy *copy, HeapSpaces *spaces, Memory *memory);

/* Prepares for heap_copy_locate. It needs no pause. */
void heap_copy_index(HeapCopy *copy);

/* The part of the heap around an address: a block's slot, a large object or the nursery's rest. */
typedef struct {
    uint32_t place;  /* of its start; in the nursery, of the word that holds the address */
    uint32_t copied; /* words from there that may be read */
    uint64_t size;   /* bytes from there that an object may have */
    uint64_t offset; /* of the address from there */
} HeapSlot;

/* False if the address is outside the heap, or in no block's slot. */
bool heap_copy_locate(const HeapCopy *copy, uint64_t address, HeapSlot *slot);

HeapSpace heap_copy_space(const HeapCopy *copy, uint32_t place);

/* Whether the last major collection found the object dead, though it has not been swept yet. */
bool heap_copy_awaits_sweep(const HeapCopy *copy, uint32_t place);
