/* Takes the stack at each hit of an execute breakpoint. */
#include "bpf/capture.h"

/* `kind` is 1, which tells these records from those of compiled.bpf.c. */
SEC("perf_event")
int calls_hit(void *context)
{
    struct event_record call = {.header.kind = 1};
    if (!record_begin(&call.header, SOURCE_CALLS))
        return 0;
    call.stack = capture_stack(&call.header, nullptr);
    if (!record_send(&call, sizeof call, URGENCY_NONE))
        event_lose(SOURCE_CALLS, LOSS_BUFFER_FULL);
    return 0;
}
