#include "symres/mono/heap/dominators.h"
#include "symres/mono/heap/lengauer_tarjan.h"
#include "symres/mono/heap/pages.h"
#include "tests/unit/suite.h"

enum {
    MOST_NODES = 24,
    LONG_CHAIN = 200000,
};

/* A bit for each node that node 0 reaches without passing `removed`. */
static uint32_t reachable(const Digraph *graph, uint32_t removed)
{
    uint32_t seen = removed != 0;
    for (uint32_t before = 0; before != seen;) {
        before = seen;
        for (uint32_t node = 0; node < graph->count; node++)
            for (uint32_t edge = graph->first_edge[node];
                 seen >> node & 1 && edge < graph->first_edge[node + 1]; edge++)
                seen |= 1U << graph->targets[edge] & ~(1U << removed);
    }
    return seen;
}

/* Each node has an edge from an earlier one, among others at random. */
static void fill_at_random(Digraph *graph, GRand *random)
{
    uint32_t parents[MOST_NODES] = {}, edges = 0;
    int reach = g_rand_int_range(random, 1, MOST_NODES), extra = g_rand_int_range(random, 1, 4);
    for (int node = 1; node < (int)graph->count; node++)
        parents[node] = g_rand_int_range(random, MAX(node - reach, 0), node);
    for (uint32_t node = 0; node < graph->count; node++) {
        graph->first_edge[node] = edges;
        for (int i = g_rand_int_range(random, 0, extra); i; i--)
            graph->targets[edges++] = g_rand_int_range(random, 0, graph->count);
        for (uint32_t child = node + 1; child < graph->count; child++)
            if (parents[child] == node)
                graph->targets[edges++] = child;
    }
    graph->first_edge[graph->count] = edges;
}

START_TEST(a_node_dominates_exactly_those_lost_without_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t first_edge[MOST_NODES + 1], targets[4 * MOST_NODES];
    for (int round = 0; round < 1500; round++) {
        Digraph graph = {(unsigned)round % MOST_NODES + 1, first_edge, targets};
        fill_at_random(&graph, random);
        auto_pages Dominator *tree = dominators_find(&graph);
        uint32_t parents[MOST_NODES] = {}, below[MOST_NODES] = {};
        lengauer_tarjan(&graph, parents);
        for (uint32_t node = MOST_NODES - 1; node; node--)
            below[parents[node]] |= node < graph.count ? below[node] | 1U << node : 0;
        for (uint32_t at = 0; at < graph.count; at++) {
            uint32_t dominated = 0, all = (1U << graph.count) - 1, node = tree[at].node;
            for (uint32_t i = at; i < tree[at].end; i++)
                dominated |= 1U << tree[i].node;
            if (dominated != (all & ~reachable(&graph, node)) ||
                dominated != (below[node] | 1U << node))
                ck_abort_msg("round %d, node %u", round, node);
        }
    }
}
END_TEST

/* A doubly linked list whose payloads an array holds too: quadratic for simpler methods. */
START_TEST(a_long_list_with_shared_payloads_is_handled)
{
    enum {
        ARRAY = 1,
        FIRST_LINK = 2,
        FIRST_PAYLOAD = FIRST_LINK + LONG_CHAIN
    };
    uint32_t count = FIRST_PAYLOAD + LONG_CHAIN, edges = 0;
    g_autofree uint32_t *first_edge = g_new(uint32_t, count + 1);
    g_autofree uint32_t *targets = g_new(uint32_t, 4 * LONG_CHAIN + 2);
    for (uint32_t node = 0; node <= count; node++) {
        first_edge[node] = edges;
        if (node == 0) {
            targets[edges++] = FIRST_LINK;
            targets[edges++] = ARRAY;
        } else if (node == ARRAY) {
            for (uint32_t i = 0; i < LONG_CHAIN; i++)
                targets[edges++] = FIRST_PAYLOAD + i;
        } else if (node < FIRST_PAYLOAD) {
            targets[edges++] = MIN(node + 1, FIRST_PAYLOAD - 1);
            targets[edges++] = MAX(node - 1, FIRST_LINK);
            targets[edges++] = node + LONG_CHAIN;
        }
    }
    auto_pages Dominator *tree = dominators_find(&(Digraph){count, first_edge, targets});
    ck_assert_uint_eq(tree[2].node, FIRST_LINK);
    ck_assert_uint_eq(tree[2].end, 2 + LONG_CHAIN);
}
END_TEST

UNIT_SUITE(dominators)
{
    tcase_add_test(tests, a_node_dominates_exactly_those_lost_without_it);
    tcase_add_test(tests, a_long_list_with_shared_payloads_is_handled);
}
