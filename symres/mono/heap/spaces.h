/* Where SGen's three spaces lie: the nursery, the blocks of the major heap, the large objects. */
#pragma once

#include "symres/mono/heap/target.h"

typedef enum {
    SPACE_NURSERY,
    SPACE_MAJOR,
    SPACE_LARGE,
    SPACES,
} HeapSpace;

typedef struct {
    uint64_t address, size;
    uint64_t needed; /* how much of it a snapshot has to copy */
} LargeObject;

typedef struct {
    AddressRange nursery;
    GArray *unallocated;  /* AddressRange in the nursery, in order; they hold stale bytes */
    GArray *blocks;       /* uint64_t, in order */
    GArray *large;        /* LargeObject, in order */
    uint64_t empty_bytes; /* in blocks that are kept for reuse */
    bool sweeping;        /* marking has ended, and some blocks have yet to be looked at */
} HeapSpaces;

/*
 * Exact if the process is paused and not collecting. Otherwise it is near enough for planning,
 * or nullptr if a list changed under us.
 */
HeapSpaces *heap_spaces_read(const HeapTarget *target, Memory *memory);
void heap_spaces_free(HeapSpaces *spaces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapSpaces, heap_spaces_free)

/* The memory that a space has taken from the system, as AddressRange in order. */
GArray *heap_spaces_ranges(const HeapSpaces *spaces, HeapSpace space);
uint64_t heap_spaces_capacity(const HeapSpaces *spaces, HeapSpace space);

/* Sorts an array whose elements each start with an address. */
void sort_by_address(GArray *array);
