/* Takes a stack at each tick of a CPU's clock that finds a recorded thread running. */
#include "bpf/capture.h"

SEC("perf_event")
int cpu_sample(void *context)
{
    struct {
        struct record_header header;
        __u64 stack;
    } sample = {};
    if (record_begin(&sample.header, SOURCE_CPU)) {
        sample.stack = capture_stack(&sample.header, context);
        event_send(SOURCE_CPU, &sample, sizeof sample);
    }
    return 0;
}
