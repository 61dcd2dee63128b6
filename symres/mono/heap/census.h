/* How many objects and bytes each group of a heap's graph has, and how much they retain. */
#pragma once

#include "symres/mono/heap/graph.h"

typedef struct {
    uint64_t objects, bytes;
    /*
     * The bytes that these objects dominate, themselves included, leaving out an object that
     * another of its class dominates. So the sum for a class counts nothing twice.
     */
    uint64_t retained;
} HeapTally;

typedef struct {
    HeapTally own;    /* the objects that only the group's root reaches */
    HeapTally shared; /* those that other roots reach too */
    bool minor;       /* so small a path that it is not worth naming; its descendants are too */
} HeapCensusRow;

/* One row for each group; free them with g_free. */
HeapCensusRow *heap_census(const HeapGraph *graph);

/* At least the memory that copying, marking and counting these spaces take at their peak. */
uint64_t heap_census_memory_needed(const HeapSpaces *spaces, Memory *memory);
