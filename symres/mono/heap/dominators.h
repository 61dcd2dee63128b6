/* The dominator tree of a graph: a node dominates those that can be reached only through it. */
#pragma once

#include "symres/mono/heap/digraph.h"

/* The tree in preorder: the node at position i dominates those from there up to its `end`. */
typedef struct {
    uint32_t node, end;
} Dominator;

/* One for each node; free them with pages_free. */
Dominator *dominators_find(const Digraph *graph);
