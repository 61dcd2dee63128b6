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

/* The share of recent samples whose stacks were new, and so had to be named. */
double alloc_estimate_novelty(const AllocEstimate *estimate);
