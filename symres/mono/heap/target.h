/* What the parts of a heap snapshot need to know of a process. */
#pragma once

#include "symres/mono/heap/globals.h"
#include "symres/mono/heap/layout.h"
#include "symres/mono/layout.h"

typedef struct HeapTarget HeapTarget;

struct HeapTarget {
    const MonoLayout *mono;
    const HeapLayout *layout;
    SgenGlobals globals;
    GArray *domains; /* as uint64_t, the root first */

    /* Both give 0 for "unknown". The caller does not free the name. */
    const char *(*class_name)(const HeapTarget *target, Memory *memory, uint64_t klass);
    uint64_t (*first_variable_in)(const HeapTarget *target, uint64_t function);
    void *data; /* for those two */
};
