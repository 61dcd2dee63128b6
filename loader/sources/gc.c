/*
 * Each pause of the world. In a flood of nursery collections the probes are out, and pauses come
 * from the runtime's own counts and times instead. No sample could be trusted to hold the longest.
 */
#include "loader/source.h"
#include "symres/mono/event_counters.h"

/* The MonoProfilerGCEvents that gc.bpf.c has no use for: those around taking and leaving the lock.
 */
#define UNUSED_EVENTS (1 << 8 | 1 << 10 | 1 << 11)

/* Time beyond twice what the collections between two readings should have taken. */
#define LONG_PAUSE NS_PER_MS

enum {
    RECENT_PAUSES = 64, /* over which the usual one is averaged */
    LAST_READINGS = 2,  /* after the first pause that is seen again: one to read, one to settle */
};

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

typedef struct {
    double usual_length, usual_stopping; /* of the nursery pauses that were seen */
    unsigned readings_left;              /* 0 while the probes see everything */
    MonoCollections read;
    int64_t minor_time, major_time, majors; /* counted since the flood began, and not reported */
} Collector;

typedef struct {
    GHashTable *by_process;
} State;

static bool prepare(G_GNUC_UNUSED Recorder *recorder, void *state, G_GNUC_UNUSED GError **error)
{
    ((State *)state)->by_process = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return true;
}

static Collector *collector_of(State *state, Process *process)
{
    Collector *collector = g_hash_table_lookup(state->by_process, process);
    if (!collector)
        g_hash_table_insert(state->by_process, process, collector = g_new0(Collector, 1));
    return collector;
}

static void add(Recorder *recorder, Sample sample, unsigned did)
{
    sample.label = journal_string(&recorder->journal, generations[did]);
    recorder_add_own_sample(recorder, SOURCE_GC, EVENT_GC, &sample);
}

static void note_seen(Collector *collector, Pacer *pacer, const struct event_record *pause)
{
    bool minor = pause->header.kind & GC_PAUSE_MINOR_ENDED;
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
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
{
    const struct event_record *pause = (const struct event_record *)header;
    Pacer *pacer = process->pacers[SOURCE_GC];
    /* As probes come and go, they may see only parts of a pause, or join parts of two. */
    if (!pacer_covers(pacer, header->time) || (pacer_is_flooded(pacer) && !header->kind))
        return;
    note_seen(collector_of(state, process), pacer, pause);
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
    add(recorder, sample, did);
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
    add(recorder, sample, did);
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

static int64_t gain(uint64_t ticks, uint64_t before, uint64_t now)
{
    return (int64_t)(MIN(ticks - before, now / MONO_TICK) * MONO_TICK);
}

static void read_collector(Process *process, Collector *collector, uint64_t now)
{
    MonoCollections read, before = collector->read;
    if (!pacer_read(process->pacers[SOURCE_GC], &read, sizeof read))
        return;
    collector->read = read;
    collector->minor_time += gain(read.minor_time, before.minor_time, now);
    collector->major_time += gain(read.major_time, before.major_time, now);
    collector->majors += read.majors - before.majors;
}

/* What is read is reported a tick later, when all that the probes saw of it is out of the ring.
 * Readings go on until a pause is seen again, since a long one may be under way as probes return.
 */
static void paced(Recorder *recorder, void *state, Process *process, uint64_t now)
{
    Collector *collector = collector_of(state, process);
    const Pacer *pacer = process->pacers[SOURCE_GC];
    if (!collector->readings_left) {
        if (pacer_is_flooded(pacer))
            read_collector(process, collector, now);
        collector->minor_time = collector->major_time = collector->majors = 0;
    }
    report_unseen(recorder, process, collector, now);
    if (pacer_is_flooded(pacer))
        collector->readings_left = UINT_MAX;
    if (collector->readings_left && --collector->readings_left)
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
       .probes = probes, .counter = mono_nursery_counter, .budget = {500, .windows = false},
       .prepare = prepare, .record = record, .paced = paced, .process_ended = process_ended,
       .release = release);
