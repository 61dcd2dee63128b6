#include "loader/sources/alloc_estimate.h"

#include "symres/mono/alloc/blame.h"
#include "symres/mono/alloc/ledger.h"
#include "symres/mono/alloc/leftovers.h"
#include "symres/mono/alloc/phases.h"

#include <math.h>

enum {
    /* With many threads the counts are read less often, to stay under one part in this many of
     * a CPU. */
    COUNTING_SHARE = 1000,
    READ_THREAD_NS = 3000,
    /* A trace is taken when one sample in this many is from a cycle that no trace shows. As many
     * must have been from a cycle in the window before: most loops end before a trace can begin. */
    CYCLE_SHARE = 8,
    NOVELTY_SAMPLES = 64, /* over which it is averaged */
    NEW_STACK_COST = 6, /* what it costs to take and name one, in samples whose stacks are known */
    STEADY_THINNING = 2,
};

struct AllocEstimate {
    Recorder *recorder;
    Process *process;
    const AllocSites *sites;
    AllocTracer *tracer;

    AllocObjects *objects;
    AllocLedger *ledger;
    AllocCycles *cycles;
    AllocBlame *blame;
    AllocCounts counts;
    AllocLeftovers leftovers;
    uint64_t next_count, unloads;
    uint32_t collections;
    unsigned generation;

    bool had_window; /* since the last report */
    GArray *latest;  /* the AllocShares of the last report that had one, or nullptr */

    StackId newest_stack;
    double novelty;
    double lone; /* the share of recent samples that came with no buffer to walk */
    AllocVariety variety;

    bool was_in_cycle;  /* at the last step that had samples */
    StackId traced_for; /* of the sample that began the last trace */

    /* Since the last step. */
    AllocMix mix;
    unsigned recurrent, unexplained;
    AllocSample to_trace;
};

/* refresh() has made the process's memory as new as the record. */
static const char *name_class(void *process, uint64_t klass)
{
    return process_find_class(process, klass, 0);
}

AllocEstimate *alloc_estimate_new(Recorder *recorder, Process *process, const AllocSites *sites,
                                  AllocTracer *tracer)
{
    AllocEstimate *estimate = g_new(AllocEstimate, 1);
    *estimate = (AllocEstimate){
        .recorder = recorder,
        .process = process,
        .sites = sites,
        .tracer = tracer,
        .lone = 1,
        .objects = alloc_objects_new(name_class, process),
        .ledger = alloc_ledger_new(),
        .cycles = alloc_cycles_new(),
        .counts.threads = g_array_new(false, false, sizeof(AllocThreadCount)),
    };
    estimate->blame = alloc_blame_new(estimate->cycles);
    return estimate;
}

void alloc_estimate_free(AllocEstimate *estimate)
{
    g_clear_pointer(&estimate->latest, g_array_unref);
    g_array_unref(estimate->counts.threads);
    alloc_blame_free(estimate->blame);
    alloc_cycles_free(estimate->cycles);
    alloc_ledger_free(estimate->ledger);
    alloc_objects_free(estimate->objects);
    g_free(estimate);
}

/* Drops the stack ids and addresses that no longer mean what they did. */
static void refresh(AllocEstimate *estimate, uint64_t time)
{
    const Recorder *recorder = estimate->recorder;
    Process *process = estimate->process;
    if (estimate->generation != recorder->journal.generation) {
        alloc_blame_forget_stacks(estimate->blame);
        estimate->newest_stack = 0;
        g_clear_pointer(&estimate->latest, g_array_unref);
    }
    if (estimate->unloads != recorder->bpf->bss->unloads)
        alloc_objects_forget(estimate->objects);
    estimate->generation = recorder->journal.generation;
    estimate->unloads = recorder->bpf->bss->unloads;
    if (process->runtime)
        alloc_objects_set_runtime(estimate->objects, mono_runtime_offsets(process->runtime),
                                  process_memory(process, time));
}

/* Without the allocator's own frames, a stack is the same whichever path the object took. */
static StackId allocating_stack(const Recorder *recorder, uint64_t key)
{
    const Profile *profile = recorder->journal.profile;
    StackId whole = stack_table_find(recorder->stacks, key), stack = whole;
    while (stack &&
           profile_frame(profile, profile_stack_frame(profile, stack))->kind != FRAME_MANAGED)
        stack = profile_stack_caller(profile, stack);
    return stack ? stack : whole;
}

/* A free list's objects are yet to come, so there the sample is all there is to compare. */
static void look_for_cycle(AllocEstimate *estimate, const struct alloc_record *record,
                           AllocSample *sample)
{
    uint64_t signature = hash_mix(hash_mix(record->klass, sample->stack), sample->cursor);
    if (record->used)
        sample->parts = alloc_objects_walk(estimate->objects, (const uint64_t *)record->buffer,
                                           record->used, 0, &signature);
    sample->refills = sample->parts || record->header.kind == ALLOC_ROLE_FREE_LIST;
    sample->recurrent = sample->refills && alloc_cycles_recurs(estimate->cycles, signature);
    alloc_mix_add(&estimate->mix, sample);
    estimate->recurrent += sample->recurrent;
    if (sample->recurrent && !alloc_cycles_explain(estimate->cycles, sample))
        if (g_random_int_range(0, ++estimate->unexplained) == 0)
            estimate->to_trace = *sample;
}

static void add_sample(AllocEstimate *estimate, const struct alloc_record *record)
{
    const struct record_header *header = &record->header;
    Process *process = estimate->process;
    uint64_t size = MAX((record->size + 7) & ~UINT64_C(7), 1);
    AllocSample sample = {
        .time = header->time,
        .tid = header->tid,
        .stack = allocating_stack(estimate->recorder, record->stack),
        .object = {alloc_objects_class_name(estimate->objects, record->klass), size},
        .thread_pointer = record->thread_pointer,
        .cursor = record->cursor,
        .bytes = record->bytes,
        .rounding = 1,
        .hits = record->hits,
        .steady = record->steady,
        .certain = record->certain,
    };
    const BoehmCounters *boehm = &estimate->sites->boehm;
    if (boehm->size_map && (header->kind != ALLOC_ROLE_FREE_LIST || boehm->rounds_lists) &&
        process->runtime)
        sample.rounding =
            (double)alloc_counted_size(estimate->sites, process_memory(process, 0),
                                       mono_runtime_bias(process->runtime), record->size) /
            size;
    if (!record->steady)
        alloc_leftovers_add(&estimate->leftovers, &sample, record->list, record->unused);
    bool is_new = sample.stack > estimate->newest_stack; /* ids rise */
    estimate->novelty += (is_new - estimate->novelty) / NOVELTY_SAMPLES;
    estimate->newest_stack = MAX(estimate->newest_stack, sample.stack);
    look_for_cycle(estimate, record, &sample);
    estimate->lone += (!sample.parts - estimate->lone) / NOVELTY_SAMPLES;
    alloc_ledger_add(estimate->ledger, &sample);
}

/* A sample is a fair draw from its free list, unless lists of mixed classes repeat exactly. */
static void add_filled(AllocEstimate *estimate, const struct alloc_record *filled)
{
    uint64_t signature;
    g_autoptr(GArray) parts =
        alloc_objects_walk(estimate->objects, (const uint64_t *)filled->buffer, filled->used,
                           filled->size, &signature);
    if (parts && parts->len > 1 && alloc_cycles_recurs(estimate->cycles, signature))
        alloc_ledger_add_parts(estimate->ledger, filled->cursor, parts);
}

static AllocTraceWorth judge_trace(const AllocEstimate *estimate, const GArray *trace,
                                   AllocLoop loop)
{
    if (loop == ALLOC_EXACT_LOOP)
        return ALLOC_TRACE_USEFUL;
    if (estimate->sites->collector == MONO_COLLECTOR_BOEHM)
        return ALLOC_TRACE_UNLUCKY;
    for (guint i = 0; i < trace->len; i++)
        if (g_array_index(trace, AllocStep, i).stack == estimate->traced_for)
            return loop == ALLOC_NO_LOOP ? ALLOC_TRACE_UNLUCKY : ALLOC_TRACE_USEFUL;
    return ALLOC_TRACE_ELSEWHERE;
}

static void add_hit(AllocEstimate *estimate, const struct alloc_trace_record *hit)
{
    const GArray *trace =
        alloc_tracer_add(estimate->tracer, hit, allocating_stack(estimate->recorder, hit->stack),
                         estimate->objects, estimate->sites->collector);
    if (!trace)
        return;
    AllocLoop loop = alloc_cycles_add(estimate->cycles, trace, hit->header.time);
    alloc_tracer_judge(estimate->tracer, judge_trace(estimate, trace, loop));
}

void alloc_estimate_add(AllocEstimate *estimate, const struct record_header *record)
{
    refresh(estimate, record->time);
    if (record->kind == ALLOC_TRACE_HIT)
        add_hit(estimate, (const struct alloc_trace_record *)record);
    else if (record->kind == ALLOC_FILLED)
        add_filled(estimate, (const struct alloc_record *)record);
    else
        add_sample(estimate, (const struct alloc_record *)record);
}

double alloc_estimate_thinning(const AllocEstimate *estimate)
{
    /* With no buffers to walk, as on Boehm or among large objects, classes need every sample. */
    bool steady = estimate->lone < 0.5 && alloc_variety_is_low(&estimate->variety);
    return MAX(estimate->novelty * NEW_STACK_COST, steady ? STEADY_THINNING : 1);
}

static void count(AllocEstimate *estimate, uint64_t now)
{
    const Process *process = estimate->process;
    if (alloc_counts_read(estimate->sites, address_space_memory(process->space),
                          mono_runtime_bias(process->runtime), &estimate->counts)) {
        alloc_leftovers_deduct(&estimate->leftovers, &estimate->counts, process->threads_started);
        alloc_ledger_count(estimate->ledger, &estimate->counts, now);
    }
    estimate->next_count =
        now + (uint64_t)estimate->counts.threads->len * READ_THREAD_NS * COUNTING_SHARE;
}

/* Stands in for the count before Mono 6. Weights fall short where allocation is so fast that a
 * probe takes most of the time; and just there, whole nurseries are a fine enough measure. */
static void count_nurseries(AllocEstimate *estimate, uint64_t full, double sampled, uint64_t now)
{
    Process *process = estimate->process;
    uint64_t filled =
        alloc_count_nurseries(estimate->sites, address_space_memory(process->space),
                              mono_runtime_bias(process->runtime), full, &estimate->collections);
    estimate->counts.bytes += MAX(sampled, filled);
    alloc_ledger_count(estimate->ledger, &estimate->counts, now);
}

static bool is_telling(const AllocEstimate *estimate, unsigned samples)
{
    return samples > 1 && samples * CYCLE_SHARE >= estimate->mix.samples;
}

void alloc_estimate_step(AllocEstimate *estimate, AllocWindow window, bool must)
{
    uint64_t now = clock_now();
    estimate->had_window |= window.length > 0;
    double sampled = alloc_ledger_end_window(estimate->ledger, window);
    if (estimate->process->runtime && !alloc_counts_exist(estimate->sites))
        count_nurseries(estimate, window.full_nurseries, sampled, now);
    else if (estimate->process->runtime && (must || now >= estimate->next_count))
        count(estimate, now);
    if (!must && estimate->was_in_cycle && is_telling(estimate, estimate->unexplained) &&
        alloc_tracer_start(estimate->tracer, estimate->to_trace.tid, estimate->to_trace.cursor,
                           now))
        estimate->traced_for = estimate->to_trace.stack;
    if (estimate->mix.samples) {
        estimate->was_in_cycle = is_telling(estimate, estimate->recurrent);
        alloc_variety_add(&estimate->variety, &estimate->mix);
    }
    estimate->mix = (AllocMix){};
    estimate->recurrent = estimate->unexplained = 0;
}

static void report_share(const AllocEstimate *estimate, const AllocShare *share)
{
    Journal *journal = &estimate->recorder->journal;
    Sample sample = process_sample(estimate->process,
                                   &(struct record_header){.time = share->time, .tid = share->tid});
    sample.value = llround(share->bytes);
    sample.count = share->name ? MAX(llround(share->objects), 1) : llround(share->objects);
    sample.flags = share->exact ? 0 : SAMPLE_ESTIMATED;
    sample.label = journal_string(journal, share->name ? share->name : "[unknown]");
    sample.stack = share->stack ? share->stack : journal_marker(journal, 0, "[caller not sampled]");
    if (sample.value)
        recorder_add_own_sample(estimate->recorder, EVENT_ALLOC, &sample);
}

/* Where windows are seconds apart, each stands for the time until the next. */
static double report_like_latest(const AllocEstimate *estimate, double bytes, uint64_t now)
{
    const AllocShare *shares = (const AllocShare *)estimate->latest->data;
    double total = 0;
    for (guint i = 0; i < estimate->latest->len; i++)
        total += shares[i].exact ? 0 : shares[i].bytes;
    for (guint i = 0; total > 0 && i < estimate->latest->len; i++) {
        AllocShare share = shares[i];
        share.time = now;
        share.bytes *= share.exact ? 0 : bytes / total;
        share.objects *= bytes / total;
        report_share(estimate, &share);
    }
    return total > 0 ? bytes : 0;
}

void alloc_estimate_report(AllocEstimate *estimate, bool last, uint64_t now)
{
    refresh(estimate, 0);
    bool between_windows = !estimate->had_window && estimate->latest;
    AllocShare unseen = {.time = now, .tid = estimate->process->pid};
    g_autoptr(GArray) samples =
        alloc_ledger_settle(estimate->ledger, last || between_windows, &unseen.bytes);
    g_autoptr(GArray) shares = alloc_blame_assign(estimate->blame, samples, last);
    for (guint i = 0; i < shares->len; i++)
        report_share(estimate, &g_array_index(shares, AllocShare, i));
    if (between_windows)
        unseen.bytes -= report_like_latest(estimate, unseen.bytes, now);
    report_share(estimate, &unseen);
    if (estimate->had_window) {
        g_clear_pointer(&estimate->latest, g_array_unref);
        estimate->latest = g_steal_pointer(&shares);
    }
    estimate->had_window = false;
}
