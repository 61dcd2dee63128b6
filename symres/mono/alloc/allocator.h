/* What has been learnt of a stripped runtime's allocator. */
#pragma once

#include "bpf/alloc.h"
#include "symres/mono/binary.h"
#include "symres/mono/probe_sites.h"

/* An instruction that the kernel emulates, with the arguments of bpf/alloc.h. */
typedef struct {
    ProbeSite probe;
    enum alloc_role role;
    uint8_t lists;
    uint16_t return_offset;
} AllocSite;

/* All 0 if they were not found. */
typedef struct {
    uint64_t allocated[2]; /* before the last collection, and since */
    uint64_t size_map;     /* for each size in bytes, the room that it takes */
    uint8_t size_map_entry;
    uint8_t allocated_unit, size_map_unit; /* in bytes */
    bool rounds_lists;                     /* the size map holds for a thread's free lists too */
} BoehmCounters;

/* Addresses are the file's. */
typedef struct {
    MonoCollector collector;
    GArray *sites; /* AllocSite */

    /* SGen. `thread_list` and `detached_bytes` are 0 before Mono 6, which keeps no count. */
    uint32_t tlab_next; /* in SgenThreadInfo */
    uint64_t thread_list, detached_bytes;
    uint64_t nursery_bits, minor_collections; /* only where there is no count */

    /* Boehm */
    struct alloc_caller callers[ALLOC_CALLERS];
    BoehmCounters boehm;
    uint64_t least_shared; /* as in struct alloc_gate */
} AllocSites;
