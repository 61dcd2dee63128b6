/* The collector's own count of the bytes allocated, read without any probe. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/alloc/sites.h"

typedef struct {
    uint64_t thread_pointer;
    uint64_t bytes;
} AllocThreadCount;

typedef struct {
    uint64_t bytes;  /* by all threads, living or not */
    GArray *threads; /* AllocThreadCount; empty on Boehm */
} AllocCounts;

/* Whether this runtime keeps a count at all. */
bool alloc_counts_exist(const AllocSites *sites);

/* `counts->threads` is reused. The process runs on meanwhile, so a reading may be briefly off. */
bool alloc_counts_read(const AllocSites *sites, Memory *memory, uint64_t bias, AllocCounts *counts);

/* Where there is no count: the bytes in the nurseries that have been collected since the last
 * call, for which threads found no room `full` times. `collections` is kept between calls. */
uint64_t alloc_count_nurseries(const AllocSites *sites, Memory *memory, uint64_t bias,
                               uint64_t full, uint32_t *collections);

/* What an object of this size, not taken from a thread's own buffer or list, adds to the count. */
uint64_t alloc_counted_size(const AllocSites *sites, Memory *memory, uint64_t bias, uint64_t size);
