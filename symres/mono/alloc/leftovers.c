#include "symres/mono/alloc/leftovers.h"

#define LEAST_KEPT 0.125 /* of a sample's weight: a first list may be shorter than half a block */

enum {
    RECENT_SAMPLES = 1024
};

void alloc_leftovers_add(AllocLeftovers *leftovers, AllocSample *sample, uint32_t list,
                         double unused)
{
    leftovers->sampled += sample->bytes;
    if (list < ALLOC_LISTS)
        leftovers->unused[list] += unused;
    sample->bytes = MAX(sample->bytes - unused, sample->bytes * LEAST_KEPT);
    if (++leftovers->samples < RECENT_SAMPLES)
        return;
    leftovers->samples /= 2;
    leftovers->sampled /= 2;
    for (size_t i = 0; i < ALLOC_LISTS; i++)
        leftovers->unused[i] /= 2;
}

/*
 * Either measure can only be too high: the threads, since some never get a list; and the samples,
 * since a thread that works for a fixed time gets less done under probes.
 */
void alloc_leftovers_deduct(AllocLeftovers *leftovers, AllocCounts *counts,
                            uint64_t threads_started)
{
    double by_threads = (double)(threads_started - leftovers->threads_started) * ALLOC_BLOCK / 2;
    double gain = (int64_t)(counts->bytes - leftovers->counted), unused = 0;
    for (size_t i = 0; by_threads > 0 && leftovers->sampled > 0 && i < ALLOC_LISTS; i++)
        unused += MIN(by_threads, gain * leftovers->unused[i] / leftovers->sampled);
    leftovers->deducted += MAX(MIN(unused, gain / 2), 0);
    leftovers->counted = counts->bytes;
    leftovers->threads_started = threads_started;
    counts->bytes -= (uint64_t)leftovers->deducted;
}
