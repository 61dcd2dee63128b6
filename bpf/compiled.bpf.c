/* Tells a source of each method that has been compiled. Sites are tagged with its source_id. */
#include "bpf/capture.h"
#include "bpf/probe.h"

/* `stack` is the id of the method's code. */
SEC("uprobe")
int compiled_method(struct pt_regs *registers)
{
    struct event_record compiled = {};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&compiled.header, probe.site->tag))
        return 0;
    enum source_id source = probe.site->tag == SOURCE_CALLS ? SOURCE_CALLS : SOURCE_COVERAGE;
    /* A breakpoint misses the calls made before it is set. */
    enum urgency urgency = source == SOURCE_CALLS ? URGENCY_NOW : URGENCY_SOON;
    if (!capture_code(&compiled.header, &probe.site->layout, probe_argument(&probe, 1),
                      &compiled.stack) ||
        !record_send(&compiled, sizeof compiled, urgency))
        event_lose(source, LOSS_BUFFER_FULL);
    return 0;
}
