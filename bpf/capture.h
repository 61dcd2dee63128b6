/* Taking the current thread's stack, and announcing what user space will have to name. */
#pragma once

#include "bpf/events.h"

/* Of the ring. Past this, a stack that user space has to finish is cut short. */
#define STACK_COPIES_PERCENT 75
#include "bpf/walk.h"

/* A uprobe can be preempted, or interrupted by a sample, so scratch space is claimed. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); /* set by user space */
    __type(key, __u32);
    __type(value, struct walk);
} walks SEC(".maps") __weak;

/* Defined in capture.bpf.c. */
int capture_claim(const struct record_header *header);
int capture_walk(struct walk *walk, __u64 *key);
int capture_class(const struct record_header *header, const struct mono_layout *layout,
                  __u64 klass);
int capture_code(const struct record_header *header, const struct mono_layout *layout,
                 __u64 jit_info, __u64 *id);

/*
 * The key of the current thread's stack, for stack_table_find. With a program's `context`, kernel
 * frames are included; pass nullptr from a uprobe. `header` is from record_begin.
 */
static __always_inline __u64 capture_stack(const struct record_header *header, void *context)
{
    __u32 slot = capture_claim(header);
    struct walk *walk = bpf_map_lookup_elem(&walks, &slot);
    if (!walk)
        return STACK_BUSY;
    long size =
        context ? bpf_get_stack(context, walk->stack.kernel, sizeof walk->stack.kernel, 0) : 0;
    walk->stack.kernel_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    __u64 key = 0;
    capture_walk(walk, &key);
    return key;
}
