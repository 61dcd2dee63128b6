/*
 * Bounds the stacks taken for waits. A wait as long as the quantum is always reported, exactly.
 * Shorter ones are sampled, one for each quantum of time spent in them, so their chance is in
 * proportion to their length. The quantum is 0 until the budget is used up, and follows the load.
 */
#pragma once

#include "bpf/events.h"

#define QUANTUM_SMALLEST 16384       /* ns */
#define QUANTUM_LARGEST (1ULL << 29) /* so that a wait of a second is always exact */
#define QUANTUM_REPORT_COST 2000000  /* ns of credit: 500 reports a second */
#define QUANTUM_BURST 2000000000     /* the credit that can be saved up */
#define QUANTUM_STEP 50000000        /* the credit between one change and the next */

/* Races between CPUs change when it moves, but each user reads it once, and so has no bias. */
struct wait_quantum {
    __u64 length;
    __u64 paid_until; /* the time by which the reports so far will have been earned */
};

static __always_inline __u64 quantum_get(struct wait_quantum *quantum, __u64 now)
{
    __u64 length = *(volatile __u64 *)&quantum->length;
    __s64 spare = now - quantum->paid_until;
    if (length && spare > 0) {
        __u64 halvings = (__u64)spare / QUANTUM_STEP + 1;
        length = halvings < 32 && length >> halvings >= QUANTUM_SMALLEST ? length >> halvings : 0;
        quantum->length = length;
        quantum->paid_until = now + QUANTUM_STEP;
    }
    return length;
}

/* Call it for each report. */
static __always_inline void quantum_charge(struct wait_quantum *quantum, __u64 now)
{
    __u64 paid_until =
        (quantum->paid_until > now ? quantum->paid_until : now) + QUANTUM_REPORT_COST;
    if (paid_until - now > QUANTUM_BURST) {
        __u64 length = quantum->length;
        if (length < QUANTUM_LARGEST)
            quantum->length = length ? 2 * length : QUANTUM_SMALLEST;
        paid_until -= QUANTUM_STEP;
    }
    quantum->paid_until = paid_until;
}

/* Within a quarter of `mean`, so that samples do not keep step with a cycle of waits. */
static __always_inline __u64 quantum_jitter(__u64 mean)
{
    return mean - mean / 4 + (mean / 2 * bpf_get_prandom_u32() >> 32);
}
