/* What a probe's trap costs a thread. It differs threefold between CPUs, kernels and hypervisors.
 */
#pragma once

#include "loader/source.h"

/* In nanoseconds, measured by probing ourselves. The gate in `slot` must be closed. */
uint64_t alloc_hit_cost(Recorder *recorder, unsigned slot);
