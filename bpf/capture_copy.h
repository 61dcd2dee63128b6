/*
 * Taking a stack by sending its memory, for user space to unwind. The verifier checks the unwinder
 * anew in each program that calls it, at some 15 ms a time. This spares that where stacks are few.
 */
#pragma once

#include "bpf/capture.h"

/* Defined in capture.bpf.c. */
int capture_registers(struct walk *walk);
int capture_defer(struct walk *walk);

/* As capture_stack, with no kernel frames. Each call gives a new key. */
static __always_inline __u64 capture_stack_copy(const struct record_header *header)
{
    __u32 slot = capture_claim(header);
    struct walk *walk = bpf_map_lookup_elem(&walks, &slot);
    if (!walk)
        return STACK_BUSY;
    struct stack_record *stack = &walk->stack;
    stack->header.type = RECORD_STACK;
    stack->key = walk->salt;
    stack->end = STACK_DEFERRED;
    stack->frame_count = stack->kernel_count = 0;
    __u64 key = STACK_UNREADABLE;
    if (capture_registers(walk)) {
        capture_defer(walk);
        key = record_send(stack, offsetof(struct stack_record, frames), URGENCY_SOON)
                  ? stack->key
                  : STACK_BUFFER_FULL;
    }
    barrier();
    *(volatile __u32 *)&walk->busy = false;
    return key;
}
