/* Follows a thread through its next few dozen allocations, one thread at a time. */
#pragma once

#include "bpf/alloc.h"
#include "loader/source.h"
#include "symres/mono/alloc/cycles.h"
#include "symres/mono/alloc/objects.h"

typedef struct AllocTracer AllocTracer;

typedef enum {
    ALLOC_TRACE_USEFUL,
    ALLOC_TRACE_UNLUCKY,   /* it showed no loop that is of use, but the next may */
    ALLOC_TRACE_ELSEWHERE, /* the cycle is far longer than a trace, as a server's request is */
} AllocTraceWorth;

AllocTracer *alloc_tracer_new(Recorder *recorder);
void alloc_tracer_free(AllocTracer *tracer);

/* False if none began, as when the last was too recent for the budget. `cursor` is a sample's. */
bool alloc_tracer_start(AllocTracer *tracer, pid_t tid, uint64_t cursor, uint64_t now);

/* Takes in a hit, whose stack is `stack`. Gives the AllocSteps once the trace is whole. */
const GArray *alloc_tracer_add(AllocTracer *tracer, const struct alloc_trace_record *hit,
                               StackId stack, AllocObjects *objects, MonoCollector collector);

/* The less the last trace was worth, the longer the next can wait. */
void alloc_tracer_judge(AllocTracer *tracer, AllocTraceWorth worth);

/* Ends a trace that is taking too long. */
void alloc_tracer_expire(AllocTracer *tracer, uint64_t now);
