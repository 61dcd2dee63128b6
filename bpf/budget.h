/* Bounds what an event source costs: past its budget, it observes a random share of the events. */
#pragma once

#include "bpf/events.h"

#define BUDGET_WINDOW_NS 1000000000

/* Races between CPUs blur the counts, but never the weights, and so cause no bias. */
struct budget {
    __u64 window_start;
    __u32 offered, admitted;
    __u32 one_in;
};

/*
 * Gives 0 to skip the event, or the number of events that it stands for: it was picked with one
 * chance in that many, whatever it is and whenever it came. About `per_second` are picked.
 */
static __always_inline __u32 budget_admit(struct budget *budget, __u64 now, __u32 per_second)
{
    /* Or clang splits a static budget into its fields, with BTF that the kernel rejects. */
    barrier_var(budget);
    __u64 elapsed = now - budget->window_start;
    if ((__s64)elapsed >= BUDGET_WINDOW_NS) {
        __u64 rate = (__u64)budget->offered * BUDGET_WINDOW_NS / elapsed;
        budget->one_in = rate / per_second + 1;
        budget->window_start = now;
        budget->offered = budget->admitted = 0;
    }
    budget->offered++;
    __u32 weight = budget->one_in;
    if (weight > 1 && bpf_get_prandom_u32() % weight)
        return 0;
    /* A burst gets twice the budget, and then thins out quickly. */
    if (++budget->admitted >= 2 * per_second) {
        budget->admitted -= per_second / 2;
        budget->one_in = 2 * weight;
    }
    return weight ? weight : 1;
}
