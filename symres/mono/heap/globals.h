/* Where a stripped runtime keeps the variables of SGen. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/binary.h"

/* The addresses of the variables in the process, not their values. */
typedef struct {
    uint64_t lock;              /* sgen_gc_mutex */
    uint64_t nursery;           /* sgen_nursery_section */
    uint64_t blocks;            /* allocated_blocks */
    uint64_t empty_block_count; /* num_empty_blocks */
    uint64_t sweep_state;
    uint64_t large_objects; /* the head of a linked list, or since 6.12 an array list */
    bool large_objects_in_array;
    uint64_t fragments;           /* mutator_allocator */
    uint64_t roots;               /* sgen_roots_hash */
    uint64_t handles;             /* gc_handles */
    uint64_t finalizer_queues[2]; /* fin_ready_queue and critical_fin_queue */
    uint64_t complex_descriptors;
    /* thread_reference_bitmaps and context_reference_bitmaps are found through this table. */
    uint64_t root_markers; /* user_descriptors */
} SgenGlobals;

/* Fails, naming the variable, unless every one is found and looks right in the process. */
bool sgen_globals_find(const MonoBinary *binary, uint64_t bias, Memory *memory,
                       SgenGlobals *globals, GError **error);

/* The first variable that the function at `address` in the process, or one it calls, uses; or 0. */
uint64_t collector_first_variable(const MonoBinary *binary, uint64_t bias, uint64_t address);

/* Says that `what`, such as "roots", is not where any known build has it. Always false. */
bool collector_fail_to_find(const MonoBinary *binary, const char *what, GError **error);
