/*
 * Times each pause of the world. The thread that collects raises all of a pause's events, in
 * order. A concurrent collection has one pause in which it starts and one in which it ends.
 */
#include "bpf/probe.h"

/* MonoProfilerGCEvent */
enum {
    GC_START = 0,
    GC_END = 5,
    GC_PRE_STOP_WORLD = 6,
    GC_POST_STOP_WORLD = 7,
    GC_POST_START_WORLD = 9,
};

/* By thread. `kind` gathers GC_PAUSE_* bits, `subject` counts the collections that ended, and
 * `extra` is the time taken to stop the world. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, struct event_record);
} gc_pauses SEC(".maps");

SEC("uprobe")
int gc_event(struct pt_regs *registers)
{
    struct event_record now = {};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&now.header, SOURCE_GC))
        return 0;
    __u32 event = probe_argument(&probe, 0);
    if (event == GC_PRE_STOP_WORLD) {
        if (bpf_map_update_elem(&gc_pauses, &now.header.tid, &now, BPF_ANY))
            event_lose(SOURCE_GC, LOSS_TABLE_FULL);
        return 0;
    }
    struct event_record *pause = bpf_map_lookup_elem(&gc_pauses, &now.header.tid);
    if (!pause)
        return 0;
    bool major = (__u32)probe_argument(&probe, 1) != 0;
    switch (event) {
    case GC_POST_STOP_WORLD:
        pause->extra = now.header.time - pause->header.time;
        break;
    case GC_START:
        pause->header.kind |= major ? GC_PAUSE_MAJOR_STARTED : 0;
        break;
    case GC_END:
        pause->header.kind |= major ? GC_PAUSE_MAJOR_ENDED : GC_PAUSE_MINOR_ENDED;
        pause->subject++; /* GC.Collect may end a concurrent major and then do its own */
        break;
    case GC_POST_START_WORLD:
        pause->value = now.header.time - pause->header.time;
        if (!record_send(pause, sizeof *pause, URGENCY_NONE))
            event_lose(SOURCE_GC, LOSS_BUFFER_FULL);
        bpf_map_delete_elem(&gc_pauses, &now.header.tid);
        break;
    default:
        break;
    }
    return 0;
}
