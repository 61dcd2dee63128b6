/* The live objects and the references between them, found by marking from the roots. */
#pragma once

#include "symres/mono/heap/copy.h"
#include "symres/mono/heap/dominators.h"
#include "symres/mono/heap/paths.h"
#include "symres/mono/heap/roots.h"

typedef struct {
    uint32_t group;
    uint32_t words; /* the object's size; 0 for a root */
} HeapNode;

typedef struct {
    GStringChunk *names;
    HeapTypes *types;
    HeapPaths *paths;
    Digraph edges;   /* node 0 leads to the roots, and those to the objects */
    HeapNode *nodes; /* each has the group of its shortest path, from the first kind of root */
    uint64_t live_bytes[SPACES];
    uint64_t dangling; /* references that lead to no object: 0 unless the heap is corrupt */
} HeapGraph;

/* Reads classes and names from `memory`, which need not be paused. Spoils `copy` and `roots`. */
HeapGraph *heap_graph_mark(const HeapTarget *target, Memory *memory, HeapCopy *copy,
                           HeapRoots *roots);
void heap_graph_free(HeapGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapGraph, heap_graph_free)
