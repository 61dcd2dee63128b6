/*
 * What threads allocate when they are in a fixed cycle. There, the same few objects take the slow
 * path each time, and the others never do. A trace of consecutive objects shows them all.
 */
#pragma once

#include "symres/mono/alloc/sample.h"

typedef struct {
    AllocObject object;
    uint32_t stack;
} AllocStep;

typedef struct AllocCycles AllocCycles;

AllocCycles *alloc_cycles_new(void);
void alloc_cycles_free(AllocCycles *cycles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocCycles, alloc_cycles_free)

/* Notes what a sample looked like, and tells whether one lately looked the same. */
bool alloc_cycles_recurs(AllocCycles *cycles, uint64_t signature);

typedef enum {
    ALLOC_NO_LOOP,
    ALLOC_IRREGULAR_LOOP,
    ALLOC_EXACT_LOOP,
} AllocLoop;

/* Says what a trace of AllocStep shows, and keeps the loop if there is one. */
AllocLoop alloc_cycles_add(AllocCycles *cycles, const GArray *trace, uint64_t time);

/* Whether a fresh trace has the sample's stack in it. */
bool alloc_cycles_explain(const AllocCycles *cycles, const AllocSample *sample);

/* A step, picked by its bytes, of the trace nearest in time that has the sample's stack and an
 * object of this `kind`, which may be nullptr for any. nullptr if there is no such trace. */
const AllocStep *alloc_cycles_pick(AllocCycles *cycles, const AllocSample *sample,
                                   const AllocObject *kind);

/* Forgets all stacks. */
void alloc_cycles_clear(AllocCycles *cycles);
