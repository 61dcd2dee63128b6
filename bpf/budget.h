/* Bounds what an event source costs: past its budget, it observes a random share of the events. */
#pragma once

#include "bpf/events.h"

#define BUDGET_SECOND 1000000000ULL
#define BUDGET_BURST (2 * BUDGET_SECOND) /* the credit that can be saved up */
#define BUDGET_STEP (BUDGET_SECOND / 32) /* each such debt beyond that halves the chance */
#define BUDGET_MOST_STEPS 24

/* Races between CPUs blur the debt, but never the weights, and so cause no bias. */
struct budget {
    __u64 paid_until; /* the time by which the events picked so far will have been earned */
};

/*
 * Gives 0 to skip the event, or the number of events that it stands for: it was picked with one
 * chance in that many, whatever it is and whenever it came. About `per_second` are picked.
 */
static __always_inline __u32 budget_admit(struct budget *budget, __u64 now, __u32 per_second)
{
    /* Or clang turns a static budget into its field, with BTF that the kernel rejects. */
    barrier_var(budget);
    __u64 paid_until = budget->paid_until;
    __u64 debt = paid_until > now ? paid_until - now : 0;
    __u64 steps = debt > BUDGET_BURST ? (debt - BUDGET_BURST) / BUDGET_STEP : 0;
    __u32 weight = 1U << (steps < BUDGET_MOST_STEPS ? steps : BUDGET_MOST_STEPS);
    if (steps && bpf_get_prandom_u32() & (weight - 1))
        return 0;
    budget->paid_until = now + debt + BUDGET_SECOND / per_second;
    return weight;
}
