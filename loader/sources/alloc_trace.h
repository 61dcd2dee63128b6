/* Follows a thread through its next few dozen allocations, one thread at a time. */
#pragma once

#include "bpf/alloc.h"
#include "loader/source.h"
#include "symres/mono/alloc/cycles.h"
#include "symres/mono/alloc/objects.h"

typedef struct AllocTracer AllocTracer;

AllocTracer *alloc_tracer_new(Recorder *recorder);
void alloc_tracer_free(AllocTracer *tracer);

/* Does nothing if the last trace was too recent for the budget. `cursor` is a sample's. */
void alloc_tracer_start(AllocTracer *tracer, pid_t tid, uint64_t cursor, uint64_t now);

/* Takes in a hit, whose stack is `stack`. Gives the AllocSteps once the trace is whole. */
const GArray *alloc_tracer_add(AllocTracer *tracer, const struct alloc_trace_record *hit,
                               StackId stack, AllocObjects *objects, MonoCollector collector);

/* The last trace was of no use, so the next can wait longer; or it was, and need not. */
void alloc_tracer_judge(AllocTracer *tracer, bool useful);

/* Ends a trace that is taking too long. */
void alloc_tracer_expire(AllocTracer *tracer, uint64_t now);
