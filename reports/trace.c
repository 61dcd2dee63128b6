/*
 * Slices on one track must nest, so each event of a thread has a track of its own, and a slice that
 * would overlap the one before starts when that ends. That also lays a nested compile, whose time
 * is not part of its parent's, after it. CPU samples lie inside the thread's lifetime.
 */
#include "reports/trace.h"

#include "reports/blame.h"
#include "reports/error.h"
#include "reports/json.h"
#include "reports/timeline.h"

#include <inttypes.h>

enum {
    FIRST_MADE_UP_ID = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    MOST_RATE_STEPS = 2000,
    SHORTEST_RATE_STEP_NS = 10000000,
};

typedef struct {
    uint32_t pid, tid;
} Track;

typedef struct {
    uint32_t tid;
    uint64_t start, end;
} ThreadSpan;

typedef struct {
    FILE *out;
    const Report *report;
    Profile *names;
    const Blame *blame;
    GPtrArray *quoted; /* each string of `names` as JSON, once it is needed */
    uint32_t *pids;
    ThreadSpan *threads;
    uint32_t made_up;
    bool started;
} Writer;

typedef void WriteLane(Writer *writer, EventKind event, const Moment *lane, size_t length);

static const char *quote(Writer *writer, StringId id)
{
    if (id >= writer->quoted->len)
        g_ptr_array_set_size(writer->quoted, id + 1);
    if (!writer->quoted->pdata[id])
        writer->quoted->pdata[id] = json_quote(profile_string(writer->names, id));
    return writer->quoted->pdata[id];
}

static const char *quote_text(Writer *writer, const char *text)
{
    return quote(writer, profile_add_string(writer->names, text));
}

static const char *quote_site(Writer *writer, const Sample *sample)
{
    return quote(writer, profile_frame(writer->names, blame_site(writer->blame, sample))->name);
}

/* Times are microseconds. */
static void write_time(Writer *writer, const char *key, uint64_t ns)
{
    fprintf(writer->out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

static void open_event(Writer *writer, char phase, const char *category, const char *quoted_name,
                       Track track, uint64_t time)
{
    fprintf(writer->out, "%s\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":%s,\"pid\":%u,\"tid\":%u",
            writer->started ? "," : "", phase, category, quoted_name, track.pid, track.tid);
    write_time(writer, "ts", time);
    writer->started = true;
}

static void write_name(Writer *writer, const char *what, Track track, const char *name)
{
    open_event(writer, 'M', "__metadata", quote_text(writer, what), track, 0);
    fprintf(writer->out, ",\"args\":{\"name\":%s}}", quote_text(writer, name));
}

static Track thread_track(const Writer *writer, ThreadId id)
{
    return (Track){writer->pids[profile_thread(writer->report->profile, id)->process],
                   writer->threads[id].tid};
}

static Track new_track(Writer *writer, EventKind event, uint32_t lane)
{
    bool whole_process = event == EVENT_GC;
    Track track = {whole_process ? writer->pids[lane] : thread_track(writer, lane).pid,
                   writer->made_up++};
    g_autofree char *thread =
        whole_process ? nullptr : grouping_thread_name(writer->report->profile, lane);
    g_autofree char *name =
        thread ? g_strconcat(thread, ": ", event_name(event), nullptr) : nullptr;
    write_name(writer, "thread_name", track, name ? name : event_type(event)->title);
    return track;
}

static void write_samples(Writer *writer, EventKind event, const Moment *lane, size_t length)
{
    const Profile *profile = writer->report->profile;
    Track track = new_track(writer, event, lane->lane);
    bool lasts = event_type(event)->unit == UNIT_NANOSECONDS;
    uint64_t end = 0;
    for (size_t i = 0; i < length; i++) {
        Sample sample = profile_sample(profile, event, lane[i].index);
        uint64_t start = MAX(sample.time, end), duration = lasts ? sample_own_value(&sample) : 0;
        const char *name = sample.label ? quote_text(writer, profile_string(profile, sample.label))
                                        : quote_site(writer, &sample);
        open_event(writer, lasts ? 'X' : 'i', event_name(event), name, track, start);
        if (lasts)
            write_time(writer, "dur", duration);
        end = start + duration;
        fprintf(writer->out, ",\"args\":{\"value\":%" PRIu64 ",\"count\":%" PRIu64, sample.value,
                sample.count);
        if (sample.label && sample.stack)
            fprintf(writer->out, ",\"site\":%s", quote_site(writer, &sample));
        if (sample.peer_thread) {
            g_autofree char *owner = grouping_thread_name(profile, sample.peer_thread);
            fprintf(writer->out, ",\"owner\":%s", quote_text(writer, owner));
        }
        fputs("}}", writer->out);
    }
}

/* Samples in a row with one responsible method make one slice. Each stands for a period. */
static void write_cpu(Writer *writer, EventKind event, const Moment *lane, size_t length)
{
    const Profile *profile = writer->report->profile;
    ThreadSpan *span = &writer->threads[lane->lane];
    uint64_t period = report_cpu_time(writer->report, 1), end = 0;
    span->start = MIN(span->start, lane->time);
    for (size_t i = 0; i < length;) {
        Sample first = profile_sample(profile, event, lane[i].index);
        uint64_t samples = 0;
        for (; i < length; i++) {
            Sample sample = profile_sample(profile, event, lane[i].index);
            if (samples &&
                (sample.time > end + period / 2 ||
                 blame_site(writer->blame, &sample) != blame_site(writer->blame, &first)))
                break;
            samples += sample.value;
            end = sample.time + sample.value * period;
        }
        end = i < length ? MIN(end, lane[i].time) : end;
        open_event(writer, 'X', event_name(event), quote_site(writer, &first),
                   thread_track(writer, lane->lane), first.time);
        write_time(writer, "dur", end - first.time);
        fprintf(writer->out, ",\"args\":{\"value\":%" PRIu64 "}}", samples);
    }
    span->end = MAX(span->end, end);
}

static void write_step(Writer *writer, EventKind event, ProcessId process, uint64_t time,
                       uint64_t bytes, uint64_t step)
{
    Track track = {writer->pids[process], writer->pids[process]};
    open_event(writer, 'C', event_name(event), "\"Allocation\"", track, time);
    fprintf(writer->out, ",\"args\":{\"bytes/s\":%.0f}}", bytes * 1e9 / step);
}

static void write_rate(Writer *writer, EventKind event, const Moment *lane, size_t length)
{
    uint64_t step = MAX(SHORTEST_RATE_STEP_NS, writer->report->duration / MOST_RATE_STEPS);
    for (size_t i = 0; i < length;) {
        uint64_t number = lane[i].time / step, bytes = 0;
        for (; i < length && lane[i].time / step == number; i++)
            bytes += profile_sample(writer->report->profile, event, lane[i].index).value;
        write_step(writer, event, lane->lane, number * step, bytes, step);
        if (i == length || lane[i].time / step > number + 1)
            write_step(writer, event, lane->lane, (number + 1) * step, 0, step);
    }
}

static const struct {
    WriteLane *write;
    bool by_process;
} lane_writers[EVENT_KINDS] = {
    [EVENT_CPU] = {write_cpu, false},      [EVENT_ALLOC] = {write_rate, true},
    [EVENT_GC] = {write_samples, true},    [EVENT_LOCK] = {write_samples, false},
    [EVENT_JIT] = {write_samples, false},  [EVENT_EXCEPTION] = {write_samples, false},
    [EVENT_WALL] = {write_samples, false}, [EVENT_FILE] = {write_samples, false},
    [EVENT_PATH] = {write_samples, false},
};

/* The real id, unless another host's process, or an earlier thread, has had it. */
static uint32_t unique_id(Writer *writer, Tally *used, uint32_t id)
{
    bool is_free = id && id < FIRST_MADE_UP_ID && !tally_at(used, (TallyKey){.first = id})->note++;
    return is_free ? id : writer->made_up++;
}

static void assign_ids(Writer *writer)
{
    const Report *report = writer->report;
    g_autoptr(Tally) pids = tally_new(), tids = tally_new();
    for (ProcessId id = 0; id <= profile_process_count(report->profile); id++)
        writer->pids[id] = unique_id(writer, pids, profile_process(report->profile, id)->pid);
    for (ThreadId id = 0; id <= profile_thread_count(report->profile); id++) {
        const ProfileThread *thread = profile_thread(report->profile, id);
        writer->threads[id] =
            (ThreadSpan){unique_id(writer, tids, thread->tid), MAX(thread->start, report->from),
                         MIN(thread->end ?: G_MAXUINT64, report->from + report->duration)};
    }
}

static void write_threads(Writer *writer)
{
    const Profile *profile = writer->report->profile;
    for (ProcessId id = 1; id <= profile_process_count(profile); id++) {
        g_autofree char *name = grouping_process_name(profile, id);
        write_name(writer, "process_name", (Track){writer->pids[id], writer->pids[id]}, name);
    }
    for (ThreadId id = 1; id <= profile_thread_count(profile); id++) {
        const ThreadSpan *span = &writer->threads[id];
        if (span->end <= span->start)
            continue;
        g_autofree char *name = grouping_thread_name(profile, id);
        write_name(writer, "thread_name", thread_track(writer, id), name);
        open_event(writer, 'X', "thread", quote_text(writer, name), thread_track(writer, id),
                   span->start);
        write_time(writer, "dur", span->end - span->start);
        fputc('}', writer->out);
    }
}

bool trace_write(const Report *report, FILE *out, GError **error)
{
    if (report->options.one_event && !lane_writers[report->options.event].write)
        return reports_fail(error, "%s has no times to put in a trace; choose another format",
                            event_name(report->options.event));
    g_autoptr(Profile) names = profile_new();
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(free);
    g_autofree uint32_t *pids = g_new(uint32_t, profile_process_count(report->profile) + 1);
    g_autofree ThreadSpan *threads = g_new(ThreadSpan, profile_thread_count(report->profile) + 1);
    Writer writer = {out,    report, names,   nullptr,
                     quoted, pids,   threads, .made_up = FIRST_MADE_UP_ID};
    assign_ids(&writer);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        if (!lane_writers[event].write || !profile_sample_count(report->profile, event))
            continue;
        g_autoptr(Blame) blame = blame_new(names, report, blame_rule_for(event));
        g_autoptr(GArray) timeline =
            timeline_new(report->profile, event, lane_writers[event].by_process);
        writer.blame = blame;
        for (size_t first = 0, length; first < timeline->len; first += length) {
            length = timeline_lane_length(timeline, first);
            lane_writers[event].write(&writer, event, &g_array_index(timeline, Moment, first),
                                      length);
        }
    }
    write_threads(&writer);
    fputs("]}\n", out);
    return true;
}
