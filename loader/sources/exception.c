/* Throws by class and stack. The count of each class is exact, even where stacks are sampled. */
#include "loader/source.h"

#include <bpf/bpf.h>

static const SourceProbe probes[] = {{PROBE_EXCEPTION_THROW, "exception_throw", 0}, {0}};

static void add_unsampled(Recorder *recorder, Sample sample, uint64_t throws)
{
    sample.value = sample.count = throws;
    sample.flags = 0;
    sample.stack = journal_marker(&recorder->journal, 0, "[caller not sampled]");
    recorder_add_own_sample(recorder, SOURCE_EXCEPTION, EVENT_EXCEPTION, &sample);
}

static void record(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
{
    const struct event_record *throw = (const struct event_record *)header;
    Sample sample = process_sample(process, header);
    sample.value = sample.count = throw->value;
    sample.flags = header->kind ? SAMPLE_ESTIMATED : 0;
    sample.label = process_class_name(process, throw->subject);
    sample.stack = throw->stack ? stack_table_find(recorder->stacks, throw->stack)
                                : journal_marker(&recorder->journal, 0, "[caller not sampled]");
    profile_add_sample(recorder->journal.profile, EVENT_EXCEPTION, &sample);
    if (throw->extra)
        add_unsampled(recorder, sample, throw->extra);
}

/* Reports the throws up to an unload that no sampled one has taken along. */
static void report_skipped(Recorder *recorder, Process *process, uint64_t unloads, uint64_t time)
{
    int skips = bpf_map__fd(recorder->bpf->maps.exception_skips);
    struct exception_key key, next;
    for (bool more = bpf_map_get_next_key(skips, NULL, &next) == 0; more;) {
        key = next;
        more = bpf_map_get_next_key(skips, &key, &next) == 0;
        uint64_t throws = 0;
        if (key.process != process->serial || key.unloads > unloads ||
            bpf_map_lookup_and_delete_elem(skips, &key, &throws) || !throws)
            continue;
        Sample sample =
            process_sample(process, &(struct record_header){.time = time, .tid = process->pid});
        sample.label = process_class_name(process, key.klass);
        add_unsampled(recorder, sample, throws);
    }
}

static void domain_unloaded(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                            const struct event_record *unload)
{
    report_skipped(recorder, process, unload->value, unload->header.time);
}

static void process_ended(Recorder *recorder, G_GNUC_UNUSED void *state, Process *process,
                          uint64_t time)
{
    report_skipped(recorder, process, UINT64_MAX, time);
}

SOURCE(exception, .event = EVENT_EXCEPTION, .id = SOURCE_EXCEPTION, .by_default = true,
       .probes = probes, .record = record, .domain_unloaded = domain_unloaded,
       .process_ended = process_ended);
