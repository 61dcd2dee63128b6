/* The dominator tree of a graph: a node dominates those that can be reached only through it. */
#pragma once

#include <stdint.h>

/* Every node but 0 has an edge from one with a lower number. Edges to node 0 are ignored. */
typedef struct {
    uint32_t count;
    uint32_t *first_edge; /* by node, with one more at the end */
    uint32_t *targets;    /* by edge */
} Digraph;

/* The tree in preorder: the node at position i dominates those from there up to its `end`. */
typedef struct {
    uint32_t node, end;
} Dominator;

/* One for each node; free them with pages_free. */
Dominator *dominators_find(const Digraph *graph);
