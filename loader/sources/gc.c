/*
 * Each pause of the world. In a flood of nursery collections the probes are out, and pauses come
 * from the runtime's own counts and times instead. No sample could be trusted to hold the longest.
 * Boehm has one kind of collection, which is paced as a minor one and reported as a major one.
 */
#include "loader/source.h"
#include "symres/mono/event_counters.h"

#include <math.h>

/* The MonoProfilerGCEvents that gc.bpf.c has no use for: those around taking and leaving the lock.
 */
#define UNUSED_EVENTS (1 << 8 | 1 << 10 | 1 << 11)

/* Time beyond twice what the collections between two readings should have taken. */
#define LONG_PAUSE NS_PER_MS

enum {
    RECENT_PAUSES = 64, /* over which the usual one is averaged */
    LAST_READINGS = 2,  /* after the first pause that is seen again: one to read, one to settle */
};

static const SourceProbe probes[] = {{"gc_event", PROBE_GC_EVENT, .ignored = UNUSED_EVENTS}, {}};

/* By GC_PAUSE_* bits. A concurrent major starts in the pause of a nursery collection. */
static const char *const generations[] = {
    [0] = "no collection",
    [GC_PAUSE_MINOR_ENDED] = "nursery",
    [GC_PAUSE_MAJOR_STARTED] = "start of a major",
    [GC_PAUSE_MAJOR_STARTED | GC_PAUSE_MINOR_ENDED] = "nursery, start of a major",
    [GC_PAUSE_MAJOR_ENDED] = "major",
    [GC_PAUSE_MAJOR_ENDED | GC_PAUSE_MINOR_ENDED] = "nursery and major",
};

/* Boehm's time for a collection also holds the stopping, and the sweeping after the pause. */
typedef struct {
    double collections, time, paused; /* sums over recent ones that were seen */
} Calibration;

typedef struct {
    double usual_length, usual_stopping; /* of the nursery pauses that were seen */
    unsigned readings_left;              /* 0 while the probes see everything */
    MonoCollections read;
    int64_t minor_time, major_time, majors; /* counted since the flood began, and not reported */
    Calibration calibration;
} Collector;

typedef struct {
    GHashTable *by_process;
} State;

static bool prepare([[maybe_unused]] Recorder *recorder, void *state,
                    [[maybe_unused]] GError **error)
{
    ((State *)state)->by_process = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return true;
}

static Collector *collector_of(State *state, Process *process)
{
    Collector *collector = g_hash_table_lookup(state->by_process, process);
    if (!collector)
        g_hash_table_insert(state->by_process, process, collector = g_new0(Collector, 1));
    return collector;
}

static bool is_boehm(const Process *process)
{
    return process->runtime &&
           mono_binary_collector(mono_runtime_binary(process->runtime)) == MONO_COLLECTOR_BOEHM;
}

static void add(Recorder *recorder, const Process *process, Sample sample, unsigned did)
{
    sample.label = journal_string(&recorder->journal,
                                  generations[is_boehm(process) ? GC_PAUSE_MAJOR_ENDED : did]);
    recorder_add_own_sample(recorder, EVENT_GC, &sample);
}

static void note_seen(const Process *process, Collector *collector,
                      const struct event_record *pause)
{
    Pacer *pacer = process->pacers[SOURCE_GC];
    bool minor = is_boehm(process) || pause->header.kind & GC_PAUSE_MINOR_ENDED;
    *(minor ? &collector->minor_time : &collector->major_time) -=
        (int64_t)(pause->value - pause->extra);
    collector->majors -= (pause->header.kind & GC_PAUSE_MAJOR_STARTED) != 0;
    if (!pacer_is_flooded(pacer))
        collector->readings_left = MIN(collector->readings_left, LAST_READINGS);
    if (minor) {
        pacer_count(pacer, pause->header.time);
        collector->usual_length += (pause->value - collector->usual_length) / RECENT_PAUSES;
        collector->usual_stopping += (pause->extra - collector->usual_stopping) / RECENT_PAUSES;
    }
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    const struct event_record *pause = (const struct event_record *)header;
    const Pacer *pacer = process->pacers[SOURCE_GC];
    /* As probes come and go, they may see only parts of a pause, or join parts of two. */
    if (!pacer_covers(pacer, header->time) || (pacer_is_flooded(pacer) && !header->kind))
        return;
    note_seen(process, collector_of(state, process), pause);
    Sample sample = process_sample(process, header);
    sample.value = pause->value;
    sample.extra = pause->extra;
    unsigned did = header->kind;
    if (did & GC_PAUSE_MAJOR_ENDED)
        did &= ~GC_PAUSE_MAJOR_STARTED;
    /* Boehm says that a collection starts and ends outside its pause. */
    sample.count = is_boehm(process) ? 1 : pause->subject;
    add(recorder, process, sample, did);
}

/* Pauses that ended at about `now`, and that collected for `time` in all. */
static void add_unseen(Recorder *recorder, Process *process, const Collector *collector,
                       unsigned did, uint64_t count, uint64_t time, uint64_t now)
{
    uint64_t stopping = collector->usual_stopping * MAX(count, 1);
    Sample sample = process_sample(
        process, &(struct record_header){.time = now - MIN(time, now), .tid = process->pid});
    sample.count = count;
    sample.value = time + stopping;
    sample.extra = stopping;
    sample.flags = SAMPLE_ESTIMATED;
    add(recorder, process, sample, did);
}

static void report_unseen(Recorder *recorder, Process *process, Collector *collector, uint64_t now)
{
    if (collector->major_time > (collector->majors > 0 ? 0 : (int64_t)LONG_PAUSE)) {
        uint64_t majors = MAX(collector->majors, 0);
        add_unseen(recorder, process, collector, GC_PAUSE_MAJOR_ENDED, majors,
                   collector->major_time, now);
        collector->majors -= (int64_t)majors;
        collector->major_time = 0;
    }
    uint64_t minors = pacer_take_unseen(process->pacers[SOURCE_GC]);
    int64_t usual = collector->usual_length * minors;
    if (collector->minor_time > 2 * usual + (int64_t)LONG_PAUSE) {
        add_unseen(recorder, process, collector, GC_PAUSE_MINOR_ENDED, 0,
                   collector->minor_time - usual, now);
        collector->minor_time = usual;
    }
    if (minors) {
        add_unseen(recorder, process, collector, GC_PAUSE_MINOR_ENDED, minors,
                   collector->minor_time > 0 ? collector->minor_time : usual, now);
        collector->minor_time = MIN(collector->minor_time, 0);
    }
}

static uint64_t gain(uint64_t ticks, uint64_t before, uint64_t now)
{
    return MIN(ticks - before, now / MONO_TICK) * MONO_TICK;
}

/* What the runtime has counted since the last call, with its times in nanoseconds. */
static MonoCollections read_gains(const Process *process, Collector *collector, uint64_t now)
{
    MonoCollections read, before = collector->read;
    size_t skipped = is_boehm(process) ? offsetof(MonoCollections, majors) : 0;
    if (!pacer_read(process->pacers[SOURCE_GC], (char *)&read + skipped, sizeof read - skipped))
        return (MonoCollections){};
    if (is_boehm(process))
        read = (MonoCollections){.minors = read.majors, .minor_time = read.major_time};
    collector->read = read;
    return (MonoCollections){read.minors - before.minors, read.majors - before.majors,
                             gain(read.minor_time, before.minor_time, now),
                             gain(read.major_time, before.major_time, now)};
}

static void calibrate(Calibration *sums, MonoCollections gains, uint64_t paused)
{
    double kept = pow(1 - 1.0 / RECENT_PAUSES, gains.minors);
    *sums = (Calibration){kept * sums->collections + gains.minors,
                          kept * sums->time + (double)gains.minor_time,
                          kept * sums->paused + (double)paused};
}

/* The usual share of the time, but no more than the usual amount: a long pause is all marking. */
static int64_t time_outside_pauses(const Calibration *sums, MonoCollections gains)
{
    if (sums->time <= sums->paused)
        return 0;
    return (int64_t)((sums->time - sums->paused) * fmin((double)gains.minor_time / sums->time,
                                                        MAX(gains.minors, 1) / sums->collections));
}

static void read_collector(const Process *process, Collector *collector, uint64_t now)
{
    MonoCollections gains = read_gains(process, collector, now);
    collector->minor_time +=
        (int64_t)gains.minor_time - time_outside_pauses(&collector->calibration, gains);
    collector->major_time += (int64_t)gains.major_time;
    collector->majors += gains.majors;
}

/* While the probes see everything, and as they stop doing so. */
static void start_afresh(const Process *process, Collector *collector, uint64_t now)
{
    if (is_boehm(process) && collector->minor_time < 0)
        calibrate(&collector->calibration, read_gains(process, collector, now),
                  -collector->minor_time);
    else if (pacer_is_flooded(process->pacers[SOURCE_GC]))
        read_gains(process, collector, now);
    collector->minor_time = collector->major_time = collector->majors = 0;
}

static void process_ready([[maybe_unused]] Recorder *recorder, void *state, Process *process)
{
    read_gains(process, collector_of(state, process), 0);
}

/* What is read is reported a tick later, when all that the probes saw of it is out of the ring.
 * Readings go on until a pause is seen again, since a long one may be under way as probes return.
 */
static void paced(Recorder *recorder, void *state, Process *process, uint64_t now)
{
    Collector *collector = collector_of(state, process);
    const Pacer *pacer = process->pacers[SOURCE_GC];
    if (!collector->readings_left)
        start_afresh(process, collector, now);
    report_unseen(recorder, process, collector, now);
    if (pacer_is_flooded(pacer))
        collector->readings_left = UINT_MAX;
    if (collector->readings_left)
        collector->readings_left--;
    if (collector->readings_left)
        read_collector(process, collector, now);
}

static void process_ended(Recorder *recorder, void *state, Process *process, uint64_t time)
{
    for (int i = 0; i < LAST_READINGS; i++)
        paced(recorder, state, process, time);
    g_hash_table_remove(((State *)state)->by_process, process);
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->by_process, g_hash_table_unref);
}

SOURCE(gc, .event = EVENT_GC, .id = SOURCE_GC, .by_default = true, .state_size = sizeof(State),
       .probes = probes, .counter = mono_collection_counter, .budget = {500, .windows = false},
       .prepare = prepare, .process_ready = process_ready, .record = record, .paced = paced,
       .process_ended = process_ended, .release = release);
