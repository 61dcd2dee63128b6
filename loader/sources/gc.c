/* Each pause of the world. */
#include "loader/source.h"

/* The MonoProfilerGCEvents that gc.bpf.c has no use for: those around taking and leaving the lock.
 */
#define UNUSED_EVENTS (1 << 8 | 1 << 10 | 1 << 11)

static const SourceProbe probes[] = {{"gc_event", PROBE_GC_EVENT, .ignored = UNUSED_EVENTS}, {0}};

/* By GC_PAUSE_* bits. A concurrent major starts in the pause of a nursery collection. */
static const char *const generations[] = {
    [0] = "no collection",
    [GC_PAUSE_MINOR_ENDED] = "nursery",
    [GC_PAUSE_MAJOR_STARTED] = "start of a major",
    [GC_PAUSE_MAJOR_STARTED | GC_PAUSE_MINOR_ENDED] = "nursery, start of a major",
    [GC_PAUSE_MAJOR_ENDED] = "major",
    [GC_PAUSE_MAJOR_ENDED | GC_PAUSE_MINOR_ENDED] = "nursery and major",
};

static void record(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
{
    const struct event_record *pause = (const struct event_record *)header;
    Sample sample = process_sample(process, header);
    sample.value = pause->value;
    sample.extra = pause->extra;
    /* Boehm has one generation, and says that a collection starts and ends outside its pause. */
    bool boehm = process->runtime && mono_binary_collector(mono_runtime_binary(process->runtime)) ==
                                         MONO_COLLECTOR_BOEHM;
    unsigned did = boehm ? GC_PAUSE_MAJOR_ENDED : header->kind;
    if (did & GC_PAUSE_MAJOR_ENDED)
        did &= ~GC_PAUSE_MAJOR_STARTED;
    sample.count = boehm ? 1 : pause->subject;
    sample.label = journal_string(&recorder->journal, generations[did]);
    profile_add_sample(recorder->journal.profile, EVENT_GC, &sample);
}

SOURCE(gc, .event = EVENT_GC, .id = SOURCE_GC, .by_default = true, .probes = probes,
       .record = record);
