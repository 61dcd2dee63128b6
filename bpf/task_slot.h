/* How to get from a thread's thread pointer (its fs base) to one of its thread-local values. */
#pragma once

#include "bpf/shared.h"

#define TASK_SLOT_STEPS 3

/* Start at the thread pointer; at each step add the offset and load the pointer found there. */
struct task_slot {
    __u32 steps; /* 0 until the slot has been found */
    __u32 offsets[TASK_SLOT_STEPS];
};

#ifdef __bpf__
#include <bpf/bpf_helpers.h>

/* The current thread's value, or 0. */
static __always_inline __u64 task_slot_read(const volatile struct task_slot *slot,
                                            __u64 thread_pointer)
{
    __u64 value = slot->steps ? thread_pointer : 0;
    for (__u32 i = 0; i < TASK_SLOT_STEPS && i < slot->steps; i++)
        bpf_probe_read_user(&value, sizeof value, (void *)(value + slot->offsets[i]));
    return value;
}
#endif
