/* Names for roots, such as "[static] Cache.entries" or "[stack] worker". They need no pause. */
#pragma once

#include "symres/mono/heap/roots.h"

typedef struct RootNames RootNames;

/* Borrows its arguments. */
RootNames *root_names_new(const HeapTarget *target, Memory *memory, const HeapRoots *roots);
void root_names_free(RootNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RootNames, root_names_free)

/* Valid until the next call. */
const char *root_names_find(RootNames *names, HeapRootKind kind, const HeapRoot *root);
