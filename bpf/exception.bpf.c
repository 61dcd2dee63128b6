/* Reports every throw with its class, and takes the stacks of as many as the budget allows. */
#include "bpf/budget.h"
#include "bpf/capture.h"
#include "bpf/probe.h"

/* Twice what the windows in a flood let through, so that there every throw has its stack. */
#define STACKS_PER_SECOND 2000

static struct budget budget;

/* `subject` is the class. `value` is how many throws the stack stands for; 0 if there is none. */
SEC("uprobe")
int exception_throw(struct pt_regs *registers)
{
    struct event_record throw = {};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&throw.header, SOURCE_EXCEPTION))
        return 0;
    throw.subject = probe_object_class(&probe, probe_argument(&probe, 0));
    capture_class(&throw.header, &probe.site->layout, throw.subject);
    /* The first burst from new code can fill the ring with copies before any rule is published. */
    if (!ring_is_fuller_than(STACK_COPIES_PERCENT - 3))
        throw.value = budget_admit(&budget, throw.header.time, STACKS_PER_SECOND);
    if (throw.value)
        throw.stack = capture_stack(&throw.header, nullptr);
    if (!record_send(&throw, sizeof throw, URGENCY_NONE))
        event_lose(SOURCE_EXCEPTION, LOSS_BUFFER_FULL);
    return 0;
}
