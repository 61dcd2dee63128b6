/*
 * Lengauer and Tarjan's algorithm, with path compression: O(edges x log nodes) at worst. Nothing
 * recurses, since a linked list is as deep as it is long. Nodes go by their depth-first numbers.
 * In a heap most objects have one holder, so only the edges outside the search's tree are stored.
 */
#include "symres/mono/heap/lengauer_tarjan.h"

#include "symres/mono/heap/pages.h"

/* An edge into a node from one with a higher number, in a list. Index 0 ends a list. */
typedef struct {
    uint32_t from, next;
} Predecessor;

typedef struct {
    uint32_t *node;         /* the graph's name for it */
    uint32_t *ancestor;     /* its parent in the search, until paths are compressed */
    uint32_t *semi;         /* its semidominator */
    uint32_t *least;        /* the node with the least `semi` on the way up to `ancestor` */
    uint32_t *predecessors; /* the head of its list */
    Predecessor *edges;
    uint32_t *waiting;   /* the first node whose semidominator this is */
    uint32_t *dominator; /* while a node waits, the next that waits with it */
    uint32_t *stack;
} Search;

static void number_nodes(Search *search, const Digraph *graph)
{
    /* Two arrays that are not in use yet. */
    uint32_t *number = search->dominator, *next_edge = search->least;
    uint32_t count = 1, edge_count = 1, at = 0;
    for (;;) {
        if (next_edge[at] == graph->first_edge[search->node[at] + 1]) {
            if (!at)
                return;
            at = search->ancestor[at];
            continue;
        }
        uint32_t target = graph->targets[next_edge[at]++], seen = number[target];
        if (target && !seen) {
            search->node[count] = target;
            search->ancestor[count] = search->semi[count] = at;
            next_edge[count] = graph->first_edge[target];
            at = number[target] = count++;
        } else if (at < seen) {
            search->semi[seen] = MIN(search->semi[seen], at);
        } else if (seen && seen != at) {
            search->edges[edge_count] = (Predecessor){at, search->predecessors[seen]};
            search->predecessors[seen] = edge_count++;
        }
    }
}

/* The node with the least semidominator among `from` and its ancestors that are above `limit`. */
static uint32_t evaluate(Search *search, uint32_t from, uint32_t limit)
{
    uint32_t *ancestor = search->ancestor, *least = search->least;
    uint32_t depth = 0, top = from;
    for (; ancestor[top] > limit; top = ancestor[top])
        search->stack[depth++] = top;
    while (depth) {
        uint32_t below = search->stack[--depth];
        if (search->semi[least[top]] < search->semi[least[below]])
            least[below] = least[top];
        ancestor[below] = ancestor[top];
        top = below;
    }
    return least[from];
}

static void settle_waiting(Search *search, uint32_t at)
{
    for (uint32_t next, node = search->waiting[at]; node; node = next) {
        next = search->dominator[node];
        uint32_t least = evaluate(search, node, at);
        search->dominator[node] = search->semi[least] < at ? least : at;
    }
}

static void find_dominators(Search *search, uint32_t count)
{
    for (uint32_t at = count - 1; at; at--) {
        settle_waiting(search, at);
        uint32_t semi = search->semi[at];
        for (uint32_t edge = search->predecessors[at]; edge; edge = search->edges[edge].next) {
            uint32_t least = evaluate(search, search->edges[edge].from, at);
            semi = MIN(semi, search->semi[least]);
        }
        search->semi[at] = semi;
        search->least[at] = at;
        if (semi == search->ancestor[at]) {
            search->dominator[at] = semi;
        } else {
            search->dominator[at] = search->waiting[semi];
            search->waiting[semi] = at;
        }
    }
    settle_waiting(search, 0);
    for (uint32_t at = 1; at < count; at++)
        if (search->dominator[at] != search->semi[at])
            search->dominator[at] = search->dominator[search->dominator[at]];
}

void lengauer_tarjan(const Digraph *graph, uint32_t *dominators)
{
    size_t count = graph->count;
    auto_pages uint32_t *arrays = pages_new_array(uint32_t, 8 * count);
    auto_pages Predecessor *edges =
        pages_new_array(Predecessor, (size_t)graph->first_edge[count] + 1);
    Search search = {.node = arrays,
                     .ancestor = arrays + count,
                     .semi = arrays + 2 * count,
                     .least = arrays + 3 * count,
                     .predecessors = arrays + 4 * count,
                     .waiting = arrays + 5 * count,
                     .dominator = arrays + 6 * count,
                     .stack = arrays + 7 * count,
                     .edges = edges};
    number_nodes(&search, graph);
    find_dominators(&search, count);
    for (uint32_t at = 1; at < count; at++)
        dominators[search.node[at]] = search.node[search.dominator[at]];
}
