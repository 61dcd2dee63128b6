/* What a probe's trap costs a thread. It differs threefold between CPUs, kernels and hypervisors.
 */
#pragma once

#include "loader/source.h"

typedef struct {
    uint64_t hit_ns;
    /* Or nullptr. Free it last: perf uprobes close one at a time, and a flood's must not wait. */
    Uprobes *probe;
} AllocDecoy;

/* In nanoseconds, measured by probing ourselves. The gate in `slot` must be closed. */
AllocDecoy alloc_hit_cost(Recorder *recorder, unsigned slot);
