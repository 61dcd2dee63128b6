/*
 * Boehm counts a free list when a thread gets it, and a thread that ends has used only half of its
 * last list of each size and kind, on average. This takes those bytes out of the count again.
 */
#pragma once

#include "symres/mono/alloc/counters.h"
#include "symres/mono/alloc/sample.h"

enum {
    ALLOC_LISTS = 65 * ALLOC_LIST_KINDS /* a thread has NFREELISTS of each kind */
};

/* Start it as all 0. */
typedef struct {
    double sampled, unused[ALLOC_LISTS]; /* over the recent samples */
    unsigned samples;
    uint64_t counted, threads_started; /* at the last reading */
    double deducted;
} AllocLeftovers;

/*
 * Call it for each sample from a window. Last lists are as many as first ones, which can be told:
 * so `unused` is half a block for each first `list` that the sample stands for. It is made lighter.
 */
void alloc_leftovers_add(AllocLeftovers *leftovers, AllocSample *sample, uint32_t list,
                         double unused);

/* Call it for each reading of the counts. */
void alloc_leftovers_deduct(AllocLeftovers *leftovers, AllocCounts *counts,
                            uint64_t threads_started);
