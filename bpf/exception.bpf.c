/* Counts every throw by class, and takes the stacks of as many as the budget allows. */
#include "bpf/budget.h"
#include "bpf/capture.h"
#include "bpf/probe.h"

#define STACKS_PER_SECOND 1000

/* Throws that were passed over, until one of their class is reported and takes them along. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, struct exception_key);
    __type(value, __u64);
} exception_skips SEC(".maps");

static struct budget budget;

/* `subject` is the class, `value` the throws, and `kind` whether the stack stands for others. */
SEC("uprobe")
int exception_throw(struct pt_regs *registers)
{
    struct event_record throw = {.value = 1};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&throw.header, SOURCE_EXCEPTION))
        return 0;
    throw.subject = probe_object_class(&probe, probe_argument(&probe, 0));
    capture_class(&throw.header, &probe.site->layout, throw.subject);

    struct exception_key key = {throw.subject, throw.header.process, unloads};
    __u64 *skipped = bpf_map_lookup_elem(&exception_skips, &key);
    __u32 weight = budget_admit(&budget, throw.header.time, STACKS_PER_SECOND);
    if (!weight && skipped) {
        __sync_fetch_and_add(skipped, 1);
        return 0;
    }
    if (!weight && !bpf_map_update_elem(&exception_skips, &key, &throw.value, BPF_NOEXIST))
        return 0;

    __u64 others = skipped ? __sync_lock_test_and_set(skipped, 0) : 0;
    throw.header.kind = weight > 1;
    if (weight > 1)
        throw.value += others;
    else
        throw.extra = others; /* from a burst that is over, whose stacks may have been different */
    if (weight)
        throw.stack = capture_stack(&throw.header, NULL);
    if (!event_send(SOURCE_EXCEPTION, &throw, sizeof throw) && skipped)
        __sync_fetch_and_add(skipped, others);
    return 0;
}
