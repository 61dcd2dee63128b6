/* What a vtable says of its objects: their class, their size, and where their references are. */
#pragma once

#include "symres/mono/heap/target.h"

typedef enum {
    SHAPE_FIXED,
    SHAPE_STRING,
    SHAPE_ARRAY,
    SHAPE_EPHEMERONS, /* an array of keys and values, each value alive only while its key is */
} HeapShape;

typedef struct {
    uint64_t vtable, klass;
    const char *name;  /* interned: the same pointer for a class in every domain */
    uint32_t class_id; /* counts the distinct names from 0 */
    HeapShape shape;
    uint32_t size; /* of a fixed object, or of an array's element */
    uint32_t rank;
    GArray *references; /* see descriptor_references; each lies within `size` */
} HeapType;

typedef struct HeapTypes HeapTypes;

/* Borrows its arguments, and keeps the names in `names`. */
HeapTypes *heap_types_new(const HeapTarget *target, Memory *memory, GStringChunk *names);
void heap_types_free(HeapTypes *types);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapTypes, heap_types_free)

/* nullptr unless `vtable` is one. */
const HeapType *heap_types_find(HeapTypes *types, uint64_t vtable);
uint32_t heap_types_class_count(const HeapTypes *types);

/* The size of the elements of the arrays that fill gaps in the nursery; 0 for another vtable. */
uint32_t heap_types_filler_element_size(const HeapTypes *types, uint64_t vtable);

/* The bytes that an object takes, given its first ARRAY_ELEMENTS. */
static inline uint64_t heap_object_size(const HeapType *type, const uint64_t *object)
{
    uint64_t size = type->size;
    if (type->shape == SHAPE_STRING) {
        uint64_t length = (uint32_t)object[STRING_LENGTH / WORD];
        size = STRING_CHARACTERS + (length + 1) * sizeof(gunichar2);
    } else if (type->shape != SHAPE_FIXED) {
        size = ARRAY_ELEMENTS + size * (uint32_t)object[ARRAY_LENGTH / WORD];
        size += object[ARRAY_BOUNDS / WORD] ? type->rank * ARRAY_BOUND_SIZE : 0;
    }
    return (size + WORD - 1) & -(uint64_t)WORD;
}
