/* Each pause of the world. */
#include "loader/source.h"

static const SourceProbe probes[] = {{PROBE_GC_EVENT, "gc_event", 0}, {0}};

static const char *generation_name(const Process *process, unsigned did)
{
    if (did & GC_PAUSE_MAJOR_ENDED)
        return "major";
    if (did & GC_PAUSE_MAJOR_STARTED)
        return "major, concurrent start";
    if (!(did & GC_PAUSE_MINOR_ENDED))
        return "no collection";
    /* Boehm has one generation, which it calls the first. */
    return process->runtime && mono_binary_collector(mono_runtime_binary(process->runtime)) ==
                                   MONO_COLLECTOR_BOEHM
               ? "major"
               : "nursery";
}

static void record(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
{
    const struct event_record *pause = (const struct event_record *)header;
    Sample sample = process_sample(process, header);
    sample.value = pause->value;
    sample.extra = pause->extra;
    sample.count =
        !!(header->kind & GC_PAUSE_MINOR_ENDED) + !!(header->kind & GC_PAUSE_MAJOR_ENDED);
    sample.label = journal_string(&recorder->journal, generation_name(process, header->kind));
    profile_add_sample(recorder->journal.profile, EVENT_GC, &sample);
}

SOURCE(gc, .event = EVENT_GC, .id = SOURCE_GC, .by_default = true, .probes = probes,
       .record = record);
