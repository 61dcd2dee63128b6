#include "symres/mono/heap/paths.h"

#include "symres/mono/heap/fields.h"

#include <string.h>

enum {
    DEPTH_LIMIT = 96,
    ROOT_GROUP_LIMIT = HEAP_GROUP_LIMIT / 4, /* so that one tangle leaves room for other roots */
    MEMO_LIMIT = 1 << 20,
    RECENT = 1 << 13, /* a direct-mapped cache, since every object needs a lookup */
};

typedef enum {
    ROLE_PLAIN,
    ROLE_COLLECTION, /* a List or the like */
    ROLE_PART,       /* one of a collection's arrays or nodes */
} Role;

/* From a group, by a way or an interned step, to a type. */
typedef struct {
    uint32_t from, to;
    uintptr_t by;
    const HeapType *type;
} Link;

struct HeapPaths {
    const HeapTarget *target;
    Memory *memory;
    GStringChunk *names;
    GArray *groups;
    GHashTable *children; /* Link by step */
    GHashTable *followed; /* Link by way */
    GHashTable *steps;    /* by the address of the entry in a type's `references` */
    Link recent[RECENT];
};

#define group_at(paths, index) (&g_array_index((paths)->groups, HeapGroup, index))

static guint link_hash(const void *data)
{
    const Link *link = data;
    uint64_t mixed = ((uint64_t)link->from << 24) + (link->by << 12) + (uintptr_t)link->type;
    return mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32; /* Fibonacci hash */
}

static gboolean link_equal(const void *a, const void *b)
{
    const Link *first = a, *second = b;
    return first->from == second->from && first->by == second->by && first->type == second->type;
}

HeapPaths *heap_paths_new(const HeapTarget *target, Memory *memory, GStringChunk *names)
{
    HeapPaths *paths = g_new0(HeapPaths, 1);
    paths->target = target;
    paths->memory = memory;
    paths->names = names;
    paths->groups = g_array_set_size(g_array_new(false, true, sizeof(HeapGroup)), 1);
    paths->children = g_hash_table_new_full(link_hash, link_equal, g_free, nullptr);
    paths->followed = g_hash_table_new_full(link_hash, link_equal, g_free, nullptr);
    paths->steps = g_hash_table_new(nullptr, nullptr);
    return paths;
}

void heap_paths_free(HeapPaths *paths)
{
    if (!paths)
        return;
    g_array_unref(paths->groups);
    g_hash_table_unref(paths->children);
    g_hash_table_unref(paths->followed);
    g_hash_table_unref(paths->steps);
    g_free(paths);
}

const GArray *heap_paths_groups(const HeapPaths *paths)
{
    return paths->groups;
}

static uint32_t child(HeapPaths *paths, uint32_t parent, const char *step, const HeapType *type,
                      Role role)
{
    Link link = {parent, paths->groups->len, (uintptr_t)step, type};
    const Link *known = g_hash_table_lookup(paths->children, &link);
    if (known)
        return known->to;
    HeapGroup group = {.parent = parent,
                       .step = step,
                       .type = type,
                       .root = parent ? group_at(paths, parent)->root : link.to,
                       .depth = group_at(paths, parent)->depth + 1,
                       .role = role};
    g_array_append_val(paths->groups, group);
    group_at(paths, group.root)->descendants++;
    g_hash_table_add(paths->children, g_memdup2(&link, sizeof link));
    return link.to;
}

uint32_t heap_paths_root(HeapPaths *paths, const char *name)
{
    return child(paths, 0, g_string_chunk_insert_const(paths->names, name), nullptr, ROLE_PLAIN);
}

/* ---- Collections ---- */

static bool is_collection(const HeapType *type)
{
    return type->shape == SHAPE_FIXED && g_str_has_prefix(type->name, "System.Collections.");
}

/* Arrays, classes nested in a collection, and the few helpers that are not nested. */
static bool can_be_part(const HeapType *type)
{
    static const char *const helpers[] = {
        "System.Collections.Generic.LinkedListNode`",
        "System.Collections.Generic.TreeSet`",
        "System.Collections.Concurrent.ConcurrentQueueSegment`",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        if (g_str_has_prefix(type->name, helpers[i]))
            return true;
    return type->rank || (is_collection(type) && type->name[strcspn(type->name, "/<")] == '/');
}

static bool in_collection(const HeapGroup *group)
{
    return group->role == ROLE_COLLECTION || group->role == ROLE_PART;
}

/* ---- Steps ---- */

static const char *field_step(HeapPaths *paths, const HeapType *holder, uint32_t way)
{
    uint32_t *reference = &g_array_index(holder->references, uint32_t, way);
    char *step = g_hash_table_lookup(paths->steps, reference);
    if (step)
        return step;
    g_autoptr(GString) name = g_string_new(holder->name);
    uint64_t klass = holder->klass;
    if (holder->rank)
        field_name_append_element(name, paths->target, paths->memory, klass, *reference * WORD);
    else
        field_name_append(name, paths->target, paths->memory, klass, *reference * WORD);
    step = g_string_chunk_insert_const(paths->names, name->str);
    g_hash_table_insert(paths->steps, reference, step);
    return step;
}

static const char *step_from(HeapPaths *paths, const HeapGroup *holder, uint32_t way)
{
    if (way == HEAP_HELD_AS_KEY) {
        g_autofree char *step = g_strconcat(holder->type->name, " (key in a weak table)", nullptr);
        return g_string_chunk_insert_const(paths->names, step);
    }
    if (!holder->type || holder->role == ROLE_PART)
        return nullptr;
    return holder->role == ROLE_COLLECTION ? holder->type->name
                                           : field_step(paths, holder->type, way);
}

/* ---- Folding ---- */

/*
 * Where a path would end in the same run of classes twice, entered from the same class each time,
 * the group at the end of the first run; otherwise 0. So what remains is still a true path.
 */
static uint32_t repeated(const HeapPaths *paths, uint32_t holder, const HeapType *type)
{
    /* The classes from the new object back to the root, and their groups. */
    uint32_t classes[DEPTH_LIMIT + 2] = {type->class_id}, groups[DEPTH_LIMIT + 2];
    size_t length = 1;
    for (; group_at(paths, holder)->type; holder = group_at(paths, holder)->parent) {
        classes[length] = group_at(paths, holder)->type->class_id;
        groups[length++] = holder;
    }
    for (size_t run = 1; 2 * run < length; run++)
        if (!memcmp(classes, classes + run, (run + 1) * sizeof *classes))
            return groups[run];
    return 0;
}

/* The group of this type among the parts through which the collection was entered, or 0. */
static uint32_t same_part(const HeapPaths *paths, uint32_t holder, const HeapType *type)
{
    for (; group_at(paths, holder)->role == ROLE_PART; holder = group_at(paths, holder)->parent)
        if (group_at(paths, holder)->type == type)
            return holder;
    return 0;
}

static bool has_room_below(const HeapPaths *paths, const HeapGroup *holder)
{
    return !holder->type || (holder->depth < DEPTH_LIMIT && paths->groups->len < HEAP_GROUP_LIMIT &&
                             group_at(paths, holder->root)->descendants < ROOT_GROUP_LIMIT);
}

static uint32_t follow(HeapPaths *paths, uint32_t from, uint32_t way, const HeapType *type)
{
    const HeapGroup *holder = group_at(paths, from);
    bool part = in_collection(holder) && way != HEAP_HELD_AS_KEY && can_be_part(type);
    uint32_t folded = part ? same_part(paths, from, type) : 0;
    folded = folded ? folded : repeated(paths, from, type);
    if (folded)
        return folded;
    Role role = part ? ROLE_PART : is_collection(type) ? ROLE_COLLECTION : ROLE_PLAIN;
    const char *step = step_from(paths, holder, way);
    if (has_room_below(paths, holder))
        return child(paths, from, step, type, role);

    /* The path starts afresh, with the step that named the holder or its collection. */
    for (; !step && holder->type; holder = group_at(paths, holder->parent))
        step = holder->step;
    const char *omitted = g_string_chunk_insert_const(paths->names, HEAP_STEPS_OMITTED);
    return child(paths, child(paths, holder->root, omitted, nullptr, ROLE_PLAIN), step, type, role);
}

uint32_t heap_paths_follow(HeapPaths *paths, uint32_t holder, uint32_t way, const HeapType *type)
{
    Link link = {.from = holder, .by = way, .type = type};
    Link *recent = &paths->recent[link_hash(&link) % RECENT];
    if (link_equal(recent, &link))
        return recent->to;
    const Link *known = g_hash_table_lookup(paths->followed, &link);
    link.to = known ? known->to : follow(paths, holder, way, type);
    if (!known && g_hash_table_size(paths->followed) < MEMO_LIMIT)
        g_hash_table_add(paths->followed, g_memdup2(&link, sizeof link));
    *recent = link;
    return link.to;
}
