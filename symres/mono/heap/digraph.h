/* A directed graph, with each node's edges side by side. */
#pragma once

#include <stdint.h>

/* Every node but 0 has an edge from one with a lower number. Edges to node 0 are ignored. */
typedef struct {
    uint32_t count;
    uint32_t *first_edge; /* by node, with one more at the end */
    uint32_t *targets;    /* by edge */
} Digraph;
