/* Tells the class and size of objects from copies of their bytes. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/alloc/sample.h"
#include "symres/mono/layout.h"

typedef struct AllocObjects AllocObjects;

/* The name of a MonoClass, which need only last until the next call; or nullptr. */
typedef const char *AllocClassNamer(void *context, uint64_t klass);

AllocObjects *alloc_objects_new(AllocClassNamer *namer, void *context);
void alloc_objects_free(AllocObjects *objects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocObjects, alloc_objects_free)

/* Borrows both. Until this is called, no object can be read. */
void alloc_objects_set_runtime(AllocObjects *objects, const MonoLayout *layout, Memory *memory);

/* Names last as long as `objects`. An unknown class has the name nullptr. */
const char *alloc_objects_class_name(AllocObjects *objects, uint64_t klass);

/* `header` is an object's first four words, or as many of them as it has. */
bool alloc_objects_read(AllocObjects *objects, const uint64_t *header, AllocObject *object);

/* The AllocParts of a buffer that is filled with objects, and a hash of their sequence.
 * They lie `stride` bytes apart or, if that is 0, end to end. nullptr if they do not add up to it.
 */
GArray *alloc_objects_walk(AllocObjects *objects, const uint64_t *buffer, size_t size,
                           size_t stride, uint64_t *signature);

/* Call when a domain has been unloaded. */
void alloc_objects_forget(AllocObjects *objects);
