/*
 * Throws by class and stack. Past one budget only some stacks are taken, and each takes along the
 * throws of its class that were passed over. Past another, whole stretches go unseen, and are
 * shared out among the stacks taken between them. The total is exact throughout.
 */
#include "loader/source.h"
#include "symres/mono/event_counters.h"

#include <math.h>

static const SourceProbe probes[] = {{"exception_throw", PROBE_EXCEPTION_THROW, .tag = 0}, {}};

/* A throw that was seen in a flood. It holds no id, since it may outlive a generation. */
typedef struct {
    struct event_record record;
    char *class_name;
    double weight;
} Witness;

typedef struct {
    GHashTable *passed_over; /* a Sample by label, until the next flush */
    GArray *witnesses;
    guint witnesses_used; /* at the last flush; they last while the flood does and no others come */
} Throws;

static void witness_clear(Witness *witness)
{
    g_free(witness->class_name);
}

static void throws_free(Throws *throws)
{
    g_hash_table_unref(throws->passed_over);
    g_array_unref(throws->witnesses);
    g_free(throws);
}

typedef struct {
    GHashTable *by_process;
} State;

static bool prepare([[maybe_unused]] Recorder *recorder, void *state,
                    [[maybe_unused]] GError **error)
{
    ((State *)state)->by_process =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)throws_free);
    return true;
}

static Throws *throws_of(State *state, Process *process)
{
    Throws *throws = g_hash_table_lookup(state->by_process, process);
    if (throws)
        return throws;
    throws = g_new(Throws, 1);
    *throws = (Throws){g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
                       g_array_new(false, false, sizeof(Witness)), 0};
    g_array_set_clear_func(throws->witnesses, (GDestroyNotify)witness_clear);
    g_hash_table_insert(state->by_process, process, throws);
    return throws;
}

static void add(Recorder *recorder, Sample sample, uint64_t throws, uint64_t stack)
{
    sample.value = sample.count = throws;
    sample.stack = stack ? stack_table_find(recorder->stacks, stack)
                         : journal_marker(&recorder->journal, 0, "[caller not sampled]");
    recorder_add_own_sample(recorder, EVENT_EXCEPTION, &sample);
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    const struct event_record *throw = (const struct event_record *)header;
    Throws *throws = throws_of(state, process);
    double scale = pacer_count(process->pacers[SOURCE_EXCEPTION], header->time);
    Sample sample = process_sample(process, header);
    sample.label = process_class_name(process, throw->subject);
    void *label = GUINT_TO_POINTER(sample.label);
    Sample *passed_over = g_hash_table_lookup(throws->passed_over, label);
    if (!throw->value) {
        if (passed_over)
            passed_over->count++;
        else
            g_hash_table_insert(throws->passed_over, label, g_memdup2(&sample, sizeof sample));
        return;
    }
    if (throw->value > 1) {
        sample.flags = SAMPLE_ESTIMATED;
        sample.count += passed_over ? passed_over->count : 0;
        g_hash_table_remove(throws->passed_over, label);
    }
    add(recorder, sample, sample.count, throw->stack);
    /* Those from just before a flood stand in if it is over before the first window. */
    if (scale > 1 || throw->value > 1) {
        Witness witness = {*throw,
                           g_strdup(profile_string(recorder->journal.profile, sample.label)),
                           scale * (double)throw->value};
        g_array_append_val(throws->witnesses, witness);
    }
}

static void share_out(Recorder *recorder, Process *process, const GArray *witnesses,
                      uint64_t unseen, uint64_t now)
{
    double total = 0, so_far = 0;
    for (guint i = 0; i < witnesses->len; i++)
        total += g_array_index(witnesses, Witness, i).weight;
    uint64_t given = 0;
    for (guint i = 0; i < witnesses->len; i++) {
        const Witness *witness = &g_array_index(witnesses, Witness, i);
        so_far += witness->weight;
        uint64_t share = llround((double)unseen * so_far / total) - given;
        Sample sample = process_sample(process, &witness->record.header);
        sample.label = journal_string(&recorder->journal, witness->class_name);
        sample.flags = SAMPLE_ESTIMATED;
        if (share)
            add(recorder, sample, share, witness->record.stack);
        given += share;
    }
    if (given < unseen) {
        Sample sample =
            process_sample(process, &(struct record_header){.time = now, .tid = process->pid});
        sample.label = journal_string(&recorder->journal, "[unknown]");
        add(recorder, sample, unseen - given, 0);
    }
}

/* A stack is forgotten unless each generation asks for it. */
static void keep_stacks(Recorder *recorder, const GArray *witnesses)
{
    for (guint i = 0; i < witnesses->len; i++)
        stack_table_find(recorder->stacks, g_array_index(witnesses, Witness, i).record.stack);
}

static void flush_process(Recorder *recorder, Process *process, Throws *throws, uint64_t now)
{
    GHashTableIter each;
    void *sample;
    for (g_hash_table_iter_init(&each, throws->passed_over);
         g_hash_table_iter_next(&each, nullptr, &sample);)
        add(recorder, *(Sample *)sample, ((Sample *)sample)->count, 0);
    g_hash_table_remove_all(throws->passed_over);

    Pacer *pacer = process->pacers[SOURCE_EXCEPTION];
    uint64_t unseen = pacer_take_unseen(pacer);
    bool flood_is_over = !unseen && !pacer_is_flooded(pacer);
    if (throws->witnesses->len > throws->witnesses_used || flood_is_over)
        g_array_remove_range(throws->witnesses, 0, throws->witnesses_used);
    throws->witnesses_used = throws->witnesses->len;
    keep_stacks(recorder, throws->witnesses);
    if (unseen)
        share_out(recorder, process, throws->witnesses, unseen, now);
}

static void flush(Recorder *recorder, void *state, uint64_t now)
{
    GHashTableIter each;
    void *process, *throws;
    for (g_hash_table_iter_init(&each, ((State *)state)->by_process);
         g_hash_table_iter_next(&each, &process, &throws);)
        flush_process(recorder, process, throws, now);
}

static void process_ended(Recorder *recorder, void *state, Process *process, uint64_t time)
{
    flush_process(recorder, process, throws_of(state, process), time);
    g_hash_table_remove(((State *)state)->by_process, process);
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->by_process, g_hash_table_unref);
}

SOURCE(exception, .event = EVENT_EXCEPTION, .id = SOURCE_EXCEPTION, .by_default = true,
       .state_size = sizeof(State), .probes = probes, .counter = mono_throw_counter,
       .budget = {10000, .windows = true}, .prepare = prepare, .record = record, .flush = flush,
       .process_ended = process_ended, .release = release);
