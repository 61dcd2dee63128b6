/* Where CPU time goes. */
#include "loader/cpu_clock.h"
#include "loader/source.h"

static bool start(Recorder *recorder, [[maybe_unused]] void *state, GError **error)
{
    return cpu_clock_attach(recorder->programs, recorder->bpf->progs.cpu_sample,
                            recorder->frequency, error);
}

static void record(Recorder *recorder, [[maybe_unused]] void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    Sample sample = process_sample(process, header);
    sample.stack = stack_table_find(recorder->stacks, ((const struct event_record *)header)->stack);
    profile_add_sample(recorder->journal.profile, EVENT_CPU, &sample);
}

SOURCE(cpu, .event = EVENT_CPU, .id = SOURCE_CPU, .by_default = true, .start = start,
       .record = record);
