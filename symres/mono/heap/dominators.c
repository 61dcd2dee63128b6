/*
 * Start from any spanning tree. While an edge leads from outside the subtree of its target's
 * parent, hang the target under the nearest ancestor that the two share. What remains is the
 * dominator tree. On a shallow heap that takes two or three passes over the edges, in order, and is
 * many times faster than a depth-first search that misses the cache at every step. But it can take
 * quadratic time on a deep one, so past a budget the general algorithm takes over.
 */
#include "symres/mono/heap/dominators.h"

#include "symres/mono/heap/lengauer_tarjan.h"
#include "symres/mono/heap/pages.h"

enum {
    STEPS_PER_EDGE = 10, /* the budget */
    LOOK_AHEAD = 16,     /* edges, for prefetching */
};

/* Node 0 has no parent, so a parent is stored plus one, and 0 is "not reached yet". */
static bool tighten(const Digraph *graph, uint32_t *parents)
{
    uint32_t edge_count = graph->first_edge[graph->count];
    int64_t steps = (int64_t)edge_count * STEPS_PER_EDGE;
    for (bool changed = true; changed; steps -= edge_count) {
        changed = false;
        for (uint32_t node = 0; node < graph->count; node++)
            for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1];
                 edge++) {
                __builtin_prefetch(
                    &parents[graph->targets[MIN(edge + LOOK_AHEAD, edge_count - 1)]]);
                uint32_t target = graph->targets[edge], from = node + 1;
                uint32_t common = target && parents[target] ? parents[target] : from;
                for (; common != from && common != 1; steps--) {
                    uint32_t *deeper = from > common ? &from : &common;
                    *deeper = parents[*deeper - 1];
                }
                if (steps < 0)
                    return false;
                changed |= target && parents[target] && parents[target] != common;
                parents[target] = common;
            }
    }
    for (uint32_t node = 1; node < graph->count; node++)
        parents[node]--;
    return true;
}

/* A node's number is above its dominator's, so one pass sizes the subtrees and one places them. */
static Dominator *in_preorder(const uint32_t *dominators, uint32_t count)
{
    /* The number of a node's descendants, and once it is placed, where its next child goes. */
    auto_pages uint32_t *below = pages_new_array(uint32_t, count);
    for (uint32_t node = count - 1; node; node--)
        below[dominators[node]] += below[node] + 1;

    Dominator *tree = pages_new_array(Dominator, count);
    tree[0] = (Dominator){0, count};
    below[0] = 1;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t position = below[dominators[node]], end = position + below[node] + 1;
        tree[position] = (Dominator){node, end};
        below[dominators[node]] = end;
        below[node] = position + 1;
    }
    return tree;
}

Dominator *dominators_find(const Digraph *graph)
{
    auto_pages uint32_t *dominators = pages_new_array(uint32_t, graph->count);
    if (!tighten(graph, dominators))
        lengauer_tarjan(graph, dominators);
    return in_preorder(dominators, graph->count);
}
