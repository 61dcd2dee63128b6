/* Reports the start and the end of each compile. User space pairs them. */
#include "bpf/capture.h"
#include "bpf/probe.h"

/* Its sites are tagged with a jit_step. `subject` is the method, and `stack` its code's id. */
SEC("uprobe")
int jit_step(struct pt_regs *registers)
{
    struct event_record step = {};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&step.header, SOURCE_JIT))
        return 0;
    step.header.kind = probe.site->tag;
    step.subject = probe_argument(&probe, 0);
    if (step.header.kind == JIT_DONE)
        capture_code(&step.header, &probe.site->layout, probe_argument(&probe, 1), &step.stack);
    if (!record_send(&step, sizeof step, URGENCY_NONE))
        event_lose(SOURCE_JIT, LOSS_BUFFER_FULL);
    return 0;
}
