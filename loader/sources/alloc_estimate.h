/* Turns one process's allocation records into the samples of the Profile. */
#pragma once

#include "loader/sources/alloc_gate.h"
#include "loader/sources/alloc_trace.h"

typedef struct AllocEstimate AllocEstimate;

/* Borrows its arguments. `sites` are those of the process's runtime. */
AllocEstimate *alloc_estimate_new(Recorder *recorder, Process *process, const AllocSites *sites,
                                  AllocTracer *tracer);
void alloc_estimate_free(AllocEstimate *estimate);

void alloc_estimate_add(AllocEstimate *estimate, const struct record_header *record);

/* The records since the last call came from this window. Reads the collector's counts, if that is
 * cheap enough or it `must`, and starts a trace if one is needed. */
void alloc_estimate_step(AllocEstimate *estimate, AllocWindow window, bool must);

/* Adds to the Profile all that is known, or all that there is if this is the `last` time. */
void alloc_estimate_report(AllocEstimate *estimate, bool last, uint64_t now);

/* How many times fewer samples are worth taking: new stacks cost more, and like windows say less.
 */
double alloc_estimate_thinning(const AllocEstimate *estimate);
