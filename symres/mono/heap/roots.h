/* The references from outside the heap that keep objects alive. They are read during the pause. */
#pragma once

#include "symres/mono/heap/target.h"

/* An object that several roots reach is attributed to the kind that comes first here. */
typedef enum {
    ROOT_STATIC,         /* owner: the class's static data; offset: within that */
    ROOT_THREAD_STATIC,  /* owner: the number of the chunk; offset: within that */
    ROOT_CONTEXT_STATIC, /* the same */
    ROOT_HANDLE,
    ROOT_PINNED_HANDLE,
    ROOT_RUNTIME, /* owner: the runtime's description of it, a C string */
    ROOT_FINALIZER,
    ROOT_STACK, /* owner: an index into thread_names */
    ROOT_KINDS,
} HeapRootKind;

typedef struct {
    uint64_t value;
    uint64_t owner;
    uint32_t offset;
    bool conservative; /* the value may point into an object, or be no pointer at all */
} HeapRoot;

typedef struct {
    GArray *of_kind[ROOT_KINDS]; /* HeapRoot */
    GPtrArray *thread_names;
} HeapRoots;

/* A paused thread that is attached to the runtime. */
typedef struct {
    const char *name;
    uint64_t info;      /* MonoThreadInfo */
    AddressRange stack; /* the part in use */
    const uint64_t *registers;
    size_t register_count;
} HeapThread;

/* `threads` holds HeapThread. nullptr if a table or a stack cannot be read. */
HeapRoots *heap_roots_read(const HeapTarget *target, Memory *memory, const GArray *threads);
void heap_roots_free(HeapRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapRoots, heap_roots_free)
