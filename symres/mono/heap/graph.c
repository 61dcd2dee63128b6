/*
 * A breadth-first mark of our copy of the heap. Nodes are numbered as they are found, so the
 * numbers are the queue, and a marked object's number takes the place of its vtable pointer.
 *
 * A ConditionalWeakTable is an array of ephemerons, whose value is alive if both the array and the
 * key are. That is recorded as an edge from the key.
 */
#include "symres/mono/heap/graph.h"

#include "symres/mono/heap/conservative.h"
#include "symres/mono/heap/pages.h"
#include "symres/mono/heap/root_names.h"
#include "symres/mono/heap/spaces.h"

#include <string.h>

enum {
    /* Our tags in the first word of an object. */
    TAG_MARKED = 1,  /* the upper half is its node */
    TAG_AWAITED = 2, /* not marked yet, and the key of an ephemeron */

    IN_FLIGHT = 32, /* references whose targets are being prefetched */
};

/* A reference whose target has yet to be looked at. */
typedef struct {
    HeapSlot slot;
    uint32_t edge, holder_group, way;
} Reference;

/* An edge that is found apart from its node's others: from a root, or from a key. */
typedef struct {
    uint64_t from;
    uint32_t to;
} LateEdge;

typedef struct {
    uint32_t key_place;
    uint64_t value;
} Ephemeron;

typedef struct {
    HeapGraph *graph;
    HeapCopy *copy;
    const GArray *groups;
    uint32_t *places; /* by node */
    uint32_t scanned, edge_count;
    uint64_t words_left; /* so that objects which overlap cannot outgrow the arrays */
    Reference in_flight[IN_FLIGHT];
    uint32_t issued, retired;
    GArray *late_edges;
    GHashTable *awaited;    /* from a key's place to a GArray of Ephemeron */
    GArray *ready;          /* Ephemeron whose key is marked */
    GHashTable *root_nodes; /* by group */
} Marker;

static uint32_t add_node(Marker *marker, uint32_t group, uint32_t place, uint32_t words)
{
    uint32_t node = marker->graph->edges.count++;
    marker->graph->nodes[node] = (HeapNode){group, words};
    marker->places[node] = place;
    return node;
}

static void add_late_edge(Marker *marker, uint32_t from, uint32_t to)
{
    g_array_append_val(marker->late_edges, ((LateEdge){from, to}));
}

/* The node in an object's first word, or 0. */
static uint32_t node_at(const Marker *marker, uint32_t place)
{
    uint64_t header = marker->copy->words[place];
    return (uint32_t)header == TAG_MARKED && header >> 32 < marker->graph->edges.count
               ? header >> 32
               : 0;
}

static bool locate(Marker *marker, uint64_t address, HeapSlot *slot)
{
    bool found = heap_copy_locate(marker->copy, address, slot) && !slot->offset;
    marker->graph->dangling += !found;
    return found;
}

static void release_ephemerons(Marker *marker, uint32_t key_place)
{
    GArray *waiting = g_hash_table_lookup(marker->awaited, GUINT_TO_POINTER(key_place));
    if (waiting)
        g_array_append_vals(marker->ready, waiting->data, waiting->len);
}

/* The node of a reference's target, which is marked if need be; 0 if it is no object. */
static uint32_t reach(Marker *marker, const Reference *reference)
{
    const HeapSlot *slot = &reference->slot;
    uint32_t node = node_at(marker, slot->place);
    if (node)
        return node;

    HeapGraph *graph = marker->graph;
    uint64_t *object = &marker->copy->words[slot->place];
    const HeapType *type = heap_types_find(graph->types, object[0] & ~(uint64_t)TAG_AWAITED);
    uint64_t size = type ? heap_object_size(type, object) : 0;
    bool scanned = type && (type->references->len || type->shape == SHAPE_EPHEMERONS);
    uint64_t words = scanned ? size / WORD : OBJECT_HEADER / WORD;
    if (!type || size > slot->size || size / WORD > UINT32_MAX || words > slot->copied ||
        words > marker->words_left) {
        graph->dangling++;
        return 0;
    }
    marker->words_left -= words;
    if (object[0] & TAG_AWAITED)
        release_ephemerons(marker, slot->place);
    graph->live_bytes[heap_copy_space(marker->copy, slot->place)] += size;
    uint32_t group = heap_paths_follow(graph->paths, reference->holder_group, reference->way, type);
    node = add_node(marker, group, slot->place, size / WORD);
    object[0] = (uint64_t)node << 32 | TAG_MARKED;
    return node;
}

static void reach_late(Marker *marker, uint32_t holder, uint32_t way, uint64_t address)
{
    Reference reference = {.holder_group = marker->graph->nodes[holder].group, .way = way};
    if (locate(marker, address, &reference.slot))
        add_late_edge(marker, holder, reach(marker, &reference));
}

static void retire(Marker *marker)
{
    const Reference *reference = &marker->in_flight[marker->retired++ % IN_FLIGHT];
    marker->graph->edges.targets[reference->edge] = reach(marker, reference);
}

static void issue(Marker *marker, uint32_t holder_group, uint32_t way, uint64_t address)
{
    if (marker->issued - marker->retired == IN_FLIGHT)
        retire(marker);
    Reference *reference = &marker->in_flight[marker->issued % IN_FLIGHT];
    if (!locate(marker, address, &reference->slot))
        return;
    __builtin_prefetch(&marker->copy->words[reference->slot.place], 1);
    reference->edge = marker->edge_count++;
    reference->holder_group = holder_group;
    reference->way = way;
    marker->issued++;
}

static void add_ephemeron(Marker *marker, uint64_t key, uint64_t value)
{
    HeapSlot slot;
    if (!key || !value || !locate(marker, key, &slot))
        return;
    Ephemeron ephemeron = {slot.place, value};
    GArray *list = marker->ready;
    if (!node_at(marker, slot.place)) {
        marker->copy->words[slot.place] |= TAG_AWAITED;
        list = g_hash_table_lookup(marker->awaited, GUINT_TO_POINTER(slot.place));
        if (!list) {
            list = g_array_new(false, false, sizeof(Ephemeron));
            g_hash_table_insert(marker->awaited, GUINT_TO_POINTER(slot.place), list);
        }
    }
    g_array_append_val(list, ephemeron);
}

static void scan(Marker *marker, uint32_t node)
{
    HeapNode found = marker->graph->nodes[node];
    const HeapType *type = g_array_index(marker->groups, HeapGroup, found.group).type;
    marker->graph->edges.first_edge[node] = marker->edge_count;
    if (!type || (!type->references->len && type->shape != SHAPE_EPHEMERONS))
        return;

    const uint64_t *element = &marker->copy->words[marker->places[node]];
    uint32_t count = 1, stride = type->size / WORD;
    if (type->rank) {
        /* In a corrupt heap, a mark may since have overwritten the length. */
        count = MIN((uint32_t)element[ARRAY_LENGTH / WORD],
                    (found.words - ARRAY_ELEMENTS / WORD) / stride);
        element += ARRAY_ELEMENTS / WORD;
    }
    const uint32_t *references = (uint32_t *)type->references->data;
    for (; count; count--, element += stride) {
        if (type->shape == SHAPE_EPHEMERONS)
            add_ephemeron(marker, element[0], element[1]);
        for (uint32_t way = 0; way < type->references->len; way++)
            if (element[references[way]])
                issue(marker, found.group, way, element[references[way]]);
    }
}

static void drain(Marker *marker)
{
    for (;;) {
        if (marker->scanned < marker->graph->edges.count) {
            uint32_t ahead = MIN(marker->scanned + IN_FLIGHT, marker->graph->edges.count - 1);
            __builtin_prefetch(&marker->copy->words[marker->places[ahead] + OBJECT_HEADER / WORD]);
            scan(marker, marker->scanned++);
        } else if (marker->retired != marker->issued) {
            retire(marker);
        } else if (marker->ready->len) {
            Ephemeron last = g_array_index(marker->ready, Ephemeron, marker->ready->len - 1);
            g_array_set_size(marker->ready, marker->ready->len - 1);
            uint32_t key = node_at(marker, last.key_place);
            if (key && marker->graph->nodes[key].words)
                reach_late(marker, key, HEAP_HELD_AS_KEY, last.value);
        } else {
            return;
        }
    }
}

static uint32_t root_node(Marker *marker, const char *name)
{
    void *group = GUINT_TO_POINTER(heap_paths_root(marker->graph->paths, name));
    uint32_t node = GPOINTER_TO_UINT(g_hash_table_lookup(marker->root_nodes, group));
    if (!node) {
        node = add_node(marker, GPOINTER_TO_UINT(group), 0, 0);
        add_late_edge(marker, 0, node);
        g_hash_table_insert(marker->root_nodes, group, GUINT_TO_POINTER(node));
    }
    return node;
}

static void mark_from(Marker *marker, RootNames *names, HeapRootKind kind, const GArray *roots)
{
    const HeapRoot *named = nullptr;
    uint32_t node = 0;
    for (guint i = 0; i < roots->len; i++) {
        const HeapRoot *root = &g_array_index(roots, HeapRoot, i);
        if (!root->value)
            continue;
        if (!named || named->owner != root->owner || named->offset != root->offset) {
            node = root_node(marker, root_names_find(names, kind, root));
            named = root;
        }
        reach_late(marker, node, HEAP_HELD_BY_ROOT, root->value);
    }
    drain(marker);
}

/* Puts each late edge among its node's others, moving those up from the last node down. */
static void merge_late_edges(Digraph *edges, uint32_t edge_count, GArray *late)
{
    sort_by_address(late);
    uint32_t left = late->len, end = edge_count;
    edges->first_edge[edges->count] = edge_count + left;
    for (uint32_t node = edges->count; left && node--;) {
        for (; left && g_array_index(late, LateEdge, left - 1).from == node; left--)
            edges->targets[end + left - 1] = g_array_index(late, LateEdge, left - 1).to;
        uint32_t start = edges->first_edge[node];
        for (; end > start; end--)
            edges->targets[end - 1 + left] = edges->targets[end - 1];
        edges->first_edge[node] = start + left;
    }
}

static HeapGraph *graph_new(const HeapTarget *target, Memory *memory, size_t nodes, size_t edges)
{
    HeapGraph *graph = g_new0(HeapGraph, 1);
    graph->names = g_string_chunk_new(MEMORY_PAGE_SIZE);
    graph->types = heap_types_new(target, memory, graph->names);
    graph->paths = heap_paths_new(target, memory, graph->names);
    graph->nodes = pages_new_array(HeapNode, nodes);
    graph->edges.first_edge = pages_new_array(uint32_t, nodes + 1);
    graph->edges.targets = pages_new_array(uint32_t, edges);
    return graph;
}

HeapGraph *heap_graph_mark(const HeapTarget *target, Memory *memory, HeapCopy *copy,
                           HeapRoots *roots)
{
    size_t words = copy->space_ends[SPACE_LARGE], root_count = 0;
    for (HeapRootKind kind = 0; kind < ROOT_KINDS; kind++)
        root_count += roots->of_kind[kind]->len;
    size_t node_limit = 1 + root_count + words / (OBJECT_HEADER / WORD);
    HeapGraph *graph = graph_new(target, memory, node_limit, words + 2 * root_count);

    auto_pages uint32_t *places = pages_new_array(uint32_t, node_limit);
    g_autoptr(GArray) late_edges = g_array_new(false, false, sizeof(LateEdge));
    g_autoptr(GArray) ready = g_array_new(false, false, sizeof(Ephemeron));
    g_autoptr(GHashTable) awaited =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) root_nodes = g_hash_table_new(nullptr, nullptr);
    Marker marker = {.graph = graph,
                     .copy = copy,
                     .groups = heap_paths_groups(graph->paths),
                     .places = places,
                     .words_left = words,
                     .late_edges = late_edges,
                     .awaited = awaited,
                     .ready = ready,
                     .root_nodes = root_nodes};
    add_node(&marker, 0, 0, 0);

    heap_copy_index(copy);
    conservative_roots_resolve(roots, copy, graph->types);
    g_autoptr(RootNames) names = root_names_new(target, memory, roots);
    for (HeapRootKind kind = 0; kind < ROOT_KINDS; kind++)
        mark_from(&marker, names, kind, roots->of_kind[kind]);
    merge_late_edges(&graph->edges, marker.edge_count, late_edges);
    return graph;
}

void heap_graph_free(HeapGraph *graph)
{
    if (!graph)
        return;
    heap_paths_free(graph->paths);
    heap_types_free(graph->types);
    g_string_chunk_free(graph->names);
    pages_free(graph->nodes);
    pages_free(graph->edges.first_edge);
    pages_free(graph->edges.targets);
    g_free(graph);
}
