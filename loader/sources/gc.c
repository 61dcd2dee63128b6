/* Each pause of the world. */
#include "loader/source.h"

/* The MonoProfilerGCEvents that gc.bpf.c has no use for: those around taking and leaving the lock.
 */
#define UNUSED_EVENTS (1 << 8 | 1 << 10 | 1 << 11)

static const SourceProbe probes[] = {{PROBE_GC_EVENT, "gc_event", .ignored = UNUSED_EVENTS}, {0}};

/* By GC_PAUSE_* bits. A concurrent major starts in the pause of a nursery collection. */
static const struct {
    const char *generation;
    unsigned collections;
} pause_kinds[] = {
    [0] = {"no collection", 0},
    [GC_PAUSE_MINOR_ENDED] = {"nursery", 1},
    [GC_PAUSE_MAJOR_STARTED] = {"start of a major", 0},
    [GC_PAUSE_MAJOR_STARTED | GC_PAUSE_MINOR_ENDED] = {"nursery, start of a major", 1},
    [GC_PAUSE_MAJOR_ENDED] = {"major", 1},
    [GC_PAUSE_MAJOR_ENDED | GC_PAUSE_MINOR_ENDED] = {"nursery and major", 2},
};

static unsigned pause_kind(const Process *process, unsigned did)
{
    /* Boehm has one generation, and says that a collection starts and ends outside its pause. */
    if (process->runtime &&
        mono_binary_collector(mono_runtime_binary(process->runtime)) == MONO_COLLECTOR_BOEHM)
        return GC_PAUSE_MAJOR_ENDED;
    return did & GC_PAUSE_MAJOR_ENDED ? did & ~GC_PAUSE_MAJOR_STARTED : did;
}

static void record(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
{
    const struct event_record *pause = (const struct event_record *)header;
    Sample sample = process_sample(process, header);
    sample.value = pause->value;
    sample.extra = pause->extra;
    unsigned kind = pause_kind(process, header->kind);
    sample.count = pause_kinds[kind].collections;
    sample.label = journal_string(&recorder->journal, pause_kinds[kind].generation);
    profile_add_sample(recorder->journal.profile, EVENT_GC, &sample);
}

SOURCE(gc, .event = EVENT_GC, .id = SOURCE_GC, .by_default = true, .probes = probes,
       .record = record);
