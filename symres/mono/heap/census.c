#include "symres/mono/heap/census.h"

#include "symres/mono/heap/pages.h"

enum {
    /* With more groups than this, a path is named only if it holds 1/NAMED_GROUPS of the bytes. */
    NAMED_GROUPS = 50000,
    LOOK_AHEAD = 16, /* positions, for prefetching */

    /* The arrays of graph.c, dominators.c and lengauer_tarjan.c. */
    MARK_BYTES_PER_NODE = 16,
    MARK_BYTES_PER_EDGE = 4,
    CENSUS_BYTES_PER_NODE = 48,
    CENSUS_BYTES_PER_EDGE = 12,
    FIXED_BYTES = 32 << 20, /* for classes, roots and the rounding to huge pages */
    GROUP_BYTES = 256,      /* in all the tables that have one */
    SAMPLED_BLOCKS = 1024,
};

/* An object that no other of its class dominates, while we are among those that it dominates. */
typedef struct {
    uint32_t end, class_id;
    uint64_t bytes_before;
    HeapTally *tally;
} Retainer;

static void count_objects(const HeapGraph *graph, HeapCensusRow *rows)
{
    const HeapGroup *groups = (HeapGroup *)heap_paths_groups(graph->paths)->data;
    uint32_t count = graph->edges.count, classes = heap_types_class_count(graph->types);
    auto_pages Dominator *tree = dominators_find(&graph->edges);
    g_autofree Retainer *open = g_new(Retainer, classes + 1);
    g_autofree bool *is_open = g_new0(bool, classes + 1);
    uint32_t depth = 0, root_end = 0;
    uint64_t bytes = 0;
    for (uint32_t at = 1; at < count; at++) {
        __builtin_prefetch(&graph->nodes[tree[MIN(at + LOOK_AHEAD, count - 1)].node]);
        HeapNode node = graph->nodes[tree[at].node];
        const HeapType *type = groups[node.group].type;
        if (!type) {
            root_end = tree[at].end;
            continue;
        }
        HeapTally *tally = at < root_end ? &rows[node.group].own : &rows[node.group].shared;
        if (!is_open[type->class_id]) {
            is_open[type->class_id] = true;
            open[depth++] = (Retainer){tree[at].end, type->class_id, bytes, tally};
        }
        tally->objects++;
        tally->bytes += (uint64_t)node.words * WORD;
        bytes += (uint64_t)node.words * WORD;
        for (; depth && open[depth - 1].end == at + 1; depth--) {
            open[depth - 1].tally->retained += bytes - open[depth - 1].bytes_before;
            is_open[open[depth - 1].class_id] = false;
        }
    }
}

static uint64_t row_bytes(const HeapCensusRow *row)
{
    return row->own.bytes + row->shared.bytes;
}

/* Spares the roots, the large paths, and the largest path to each class. */
static void find_minor(const HeapGraph *graph, HeapCensusRow *rows)
{
    const GArray *list = heap_paths_groups(graph->paths);
    const HeapGroup *groups = (HeapGroup *)list->data;
    if (list->len <= NAMED_GROUPS)
        return;
    uint32_t classes = heap_types_class_count(graph->types);
    g_autofree uint64_t *held = g_new0(uint64_t, list->len);
    g_autofree uint32_t *largest = g_new0(uint32_t, classes + 1);
    for (uint32_t i = list->len - 1; i; i--) {
        held[i] += row_bytes(&rows[i]);
        held[groups[i].parent] += held[i];
        uint32_t *best = &largest[groups[i].type ? groups[i].type->class_id : classes];
        if (row_bytes(&rows[i]) >= row_bytes(&rows[*best]))
            *best = i;
    }
    for (uint32_t i = 1; i < list->len; i++)
        rows[i].minor = groups[i].type && held[i] < held[0] / NAMED_GROUPS;
    for (uint32_t class_id = 0; class_id < classes; class_id++)
        for (uint32_t i = largest[class_id]; rows[i].minor; i = groups[i].parent)
            rows[i].minor = false;
}

HeapCensusRow *heap_census(const HeapGraph *graph)
{
    HeapCensusRow *rows = g_new0(HeapCensusRow, heap_paths_groups(graph->paths)->len);
    count_objects(graph, rows);
    find_minor(graph, rows);
    return rows;
}

/* The objects that the blocks have room for, judged by the sizes in some of them. */
static uint64_t slots_in_blocks(const GArray *blocks, Memory *memory)
{
    uint64_t stride = blocks->len / SAMPLED_BLOCKS + 1, slots = 0;
    for (uint64_t i = 0; i < blocks->len; i += stride) {
        uint16_t size = memory_read_u16(memory, g_array_index(blocks, uint64_t, i));
        slots += BLOCK_SIZE / MAX(size, OBJECT_HEADER) * MIN(stride, blocks->len - i);
    }
    return slots;
}

uint64_t heap_census_memory_needed(const HeapSpaces *spaces, Memory *memory)
{
    /* As if every slot held a live object, and its every word were a reference. */
    uint64_t copy = heap_copy_size(spaces);
    uint64_t nodes = (spaces->nursery.end - spaces->nursery.start) / OBJECT_HEADER +
                     slots_in_blocks(spaces->blocks, memory) + spaces->large->len;
    uint64_t edges = (copy - nodes * OBJECT_HEADER) / WORD;
    uint64_t marking = copy + nodes * MARK_BYTES_PER_NODE + edges * MARK_BYTES_PER_EDGE;
    uint64_t counting = nodes * CENSUS_BYTES_PER_NODE + edges * CENSUS_BYTES_PER_EDGE;
    return FIXED_BYTES + MIN(nodes / 2, HEAP_GROUP_LIMIT) * GROUP_BYTES + MAX(marking, counting);
}
