/* The names of fields, by where they lie. Inside a struct, a name goes on: "bounds.origin". */
#pragma once

#include "symres/mono/heap/target.h"

/* Each appends ".FIELD" to `name`, or nothing if it is unknown. */

/* The field at `offset` in an object of `klass`, or in a boxed struct. */
void field_name_append(GString *name, const HeapTarget *target, Memory *memory, uint64_t klass,
                       uint32_t offset);

/* The field at `offset` in an element of the array class `klass`, if that is a struct. */
void field_name_append_element(GString *name, const HeapTarget *target, Memory *memory,
                               uint64_t klass, uint32_t offset);

/* The field at `offset` in the class's static data. */
void field_name_append_static(GString *name, const HeapTarget *target, Memory *memory,
                              uint64_t klass, uint32_t offset);

/* What is `offset` bytes into the MonoClassField at `field`. */
void field_name_append_within(GString *name, const HeapTarget *target, Memory *memory,
                              uint64_t field, uint32_t offset);
