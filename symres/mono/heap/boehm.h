/* Where the Boehm collector's heap lies. Its objects are not listed. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/binary.h"

/* As AddressRange, in order; nullptr, saying why, if the collector's table is not found. */
GArray *boehm_heap_ranges(const MonoBinary *binary, uint64_t bias, Memory *memory, GError **error);
