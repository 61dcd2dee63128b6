/*
 * Groups of objects that have the same class and the same path from a root. A path is folded so
 * that a person can read it: a collection is one step, whatever it is made of, and steps that
 * repeat, as along a linked list or down a tree, appear once.
 */
#pragma once

#include "symres/mono/heap/types.h"

/* Group 0 is the parent of the roots. A group's number is greater than its parent's. */
typedef struct {
    uint32_t parent;
    const char *step;     /* what it adds to its parent's path, interned; or nullptr */
    const HeapType *type; /* nullptr for a root, whose name is the step, and for omitted steps */
    /* The rest is private. */
    uint32_t root;
    uint32_t descendants; /* of a root */
    uint16_t depth;
    uint8_t role;
} HeapGroup;

/* Past this many groups, a new path is only its root, HEAP_STEPS_OMITTED and its last step. */
#define HEAP_GROUP_LIMIT (1U << 19)

/* The step that stands for any that were left out. */
#define HEAP_STEPS_OMITTED "[...]"

/* Ways to hold an object, beside an index into the holder's `references`. */
#define HEAP_HELD_BY_ROOT 0
#define HEAP_HELD_AS_KEY UINT32_MAX /* it is the value for the holder in a weak table */

typedef struct HeapPaths HeapPaths;

/* Borrows its arguments, and keeps the steps in `names`. */
HeapPaths *heap_paths_new(const HeapTarget *target, Memory *memory, GStringChunk *names);
void heap_paths_free(HeapPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapPaths, heap_paths_free)

/* The group that stands for the root of this name. */
uint32_t heap_paths_root(HeapPaths *paths, const char *name);

/* The group of an object of `type` that an object of group `holder` holds in the given way. */
uint32_t heap_paths_follow(HeapPaths *paths, uint32_t holder, uint32_t way, const HeapType *type);

/* As HeapGroup. It grows with each call above. */
const GArray *heap_paths_groups(const HeapPaths *paths);
