#include "reports/report.h"

#include "reports/error.h"
#include "reports/heap_holders.h"
#include "reports/patterns.h"

enum {
    MATCH_INCLUDE = 1 << 0,
    MATCH_EXCLUDE = 1 << 1,
};

/* Verdicts by id, so that a sample costs a few look-ups. nullptr where no filter needs them. */
typedef struct {
    const ReportOptions *options;
    EventKind event;
    uint8_t *strings, *stacks;
    bool *threads;
    StackId *responsible;
} Filter;

static const uint32_t blamed_events = 1U << EVENT_ALLOC | 1U << EVENT_LOCK | 1U << EVENT_EXCEPTION;

static uint8_t *match_strings(const Profile *profile, const ReportOptions *options)
{
    uint8_t *matches = g_new0(uint8_t, profile_string_count(profile) + 1);
    for (StringId id = 1; id <= profile_string_count(profile); id++) {
        const char *text = profile_string(profile, id);
        matches[id] = (patterns_match(options->include, text) ? MATCH_INCLUDE : 0) |
                      (patterns_match(options->exclude, text) ? MATCH_EXCLUDE : 0);
    }
    return matches;
}

static uint8_t *match_stacks(const Profile *profile, const uint8_t *strings)
{
    uint8_t *matches = g_new0(uint8_t, profile_stack_count(profile) + 1);
    for (StackId id = 1; id <= profile_stack_count(profile); id++)
        matches[id] = matches[profile_stack_caller(profile, id)] |
                      strings[profile_frame(profile, profile_stack_frame(profile, id))->name];
    return matches;
}

/* A number is an id and nothing else: 12 does not choose "Worker 123". */
static bool is_chosen(char *const *choices, uint32_t id, const char *name)
{
    for (char *const *choice = choices; choice && *choice; choice++) {
        guint64 number;
        if (g_ascii_string_to_unsigned(*choice, 10, 0, G_MAXUINT32, &number, nullptr)
                ? number == id
                : patterns_match((char *[]){*choice, nullptr}, name))
            return true;
    }
    return !choices;
}

static bool *match_threads(const Profile *profile, const ReportOptions *options)
{
    bool *matches = g_new0(bool, profile_thread_count(profile) + 1);
    for (ThreadId id = 1; id <= profile_thread_count(profile); id++) {
        const ProfileThread *thread = profile_thread(profile, id);
        const ProfileProcess *process = profile_process(profile, thread->process);
        matches[id] =
            is_chosen(options->thread, thread->tid, profile_string(profile, thread->name)) &&
            is_chosen(options->process, process->pid, profile_string(profile, process->name));
    }
    return matches;
}

/*
 * Each stack less the wrappers and runtime code on its top. A marker stops the search: what lies
 * behind "[unknown]" may not be to blame. The runtime's own stacks keep their native frames.
 */
static StackId *find_responsible(const Profile *profile)
{
    StackId *responsible = g_new0(StackId, profile_stack_count(profile) + 1);
    for (StackId id = 1; id <= profile_stack_count(profile); id++) {
        StackId below = responsible[profile_stack_caller(profile, id)];
        FrameKind kind = profile_frame(profile, profile_stack_frame(profile, id))->kind;
        bool only_native_below =
            !below ||
            profile_frame(profile, profile_stack_frame(profile, below))->kind == FRAME_NATIVE;
        bool own = kind == FRAME_MANAGED || kind == FRAME_MARKER ||
                   (kind == FRAME_NATIVE && only_native_below);
        responsible[id] = own ? id : below;
    }
    return responsible;
}

/* Wall time is cut at the edges of the range. Any other sample counts where it began. */
static bool keep_in_range(const Filter *filter, Sample *sample)
{
    uint64_t from = filter->options->from, to = filter->options->to ?: G_MAXUINT64;
    if (event_type(filter->event)->is_snapshot)
        return true;
    if (filter->event != EVENT_WALL)
        return sample->time >= from && sample->time < to;
    uint64_t start = MAX(sample->time, from), end = MIN(sample->time + sample->value, to);
    sample->time = start;
    sample->value = end - start;
    return start < end;
}

static bool keep_sample(Sample *sample, void *context)
{
    const Filter *filter = context;
    const ReportOptions *options = filter->options;
    if (filter->threads && !filter->threads[sample->thread])
        return false;
    if (filter->stacks) {
        uint8_t match = filter->stacks[sample->stack] | filter->strings[sample->label];
        if (match & MATCH_EXCLUDE || (options->include && !(match & MATCH_INCLUDE)))
            return false;
    }
    if (blamed_events & 1U << filter->event)
        sample->stack = filter->responsible[sample->stack];
    return !(options->from || options->to) || keep_in_range(filter, sample);
}

static void apply_filters(Report *report)
{
    Profile *profile = report->profile;
    const ReportOptions *options = &report->options;
    bool by_name = options->include || options->exclude;
    bool by_thread = options->thread || options->process;
    report->filtered = by_name || by_thread || options->from || options->to;
    g_autofree uint8_t *strings = by_name ? match_strings(profile, options) : nullptr;
    g_autofree uint8_t *stacks = by_name ? match_stacks(profile, strings) : nullptr;
    g_autofree bool *threads = by_thread ? match_threads(profile, options) : nullptr;
    g_autofree StackId *responsible =
        report->events & blamed_events ? find_responsible(profile) : nullptr;
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        Filter filter = {options, event, strings, stacks, threads, responsible};
        if (!report_shows(report, event))
            profile_edit_samples(profile, event, nullptr, nullptr);
        else if (report->filtered || blamed_events & 1U << event)
            profile_edit_samples(profile, event, keep_sample, &filter);
    }
}

bool report_prepare(Report *report, Profile *profile, const ReportOptions *options, GError **error)
{
    const ProfileInfo *info = profile_info(profile);
    uint64_t end = MIN(options->to ?: info->duration, info->duration);
    *report = (Report){profile, *options, info->events, .from = options->from,
                       .duration = end - MIN(options->from, end)};
    if (options->one_event) {
        g_autofree char *recorded = event_list(info->events);
        if (!report_shows(report, options->event))
            return reports_fail(error, "the recording has no %s event; it has %s",
                                event_name(options->event), recorded);
        report->events &= 1U << options->event | (options->event == EVENT_LOCK) << EVENT_INVERSION;
    }
    if (options->from > info->duration)
        return reports_fail(error, "--from is past the end: the recording lasts %.3f s",
                            info->duration / 1e9);
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        report->reported[event] = profile_sample_count(profile, event);
    if (options->holders)
        heap_holders_select(profile, options->holders);
    apply_filters(report);
    return true;
}

bool report_shows(const Report *report, EventKind event)
{
    return report->events & 1U << event;
}

bool report_choose_event(Report *report, GError **error)
{
    uint32_t events = report->events & ~(1U << EVENT_INVERSION);
    if (report->options.one_event)
        events = 1U << report->options.event;
    else if (!events || events & 1U << EVENT_CPU)
        events = 1U << EVENT_CPU;
    if (events & (events - 1)) {
        g_autofree char *recorded = event_list(events);
        return reports_fail(error, "this format holds one event; choose with -e from %s", recorded);
    }
    report->events = events;
    report->options.one_event = true;
    report->options.event = g_bit_nth_lsf(events, -1);
    return true;
}

CallTreeShape report_shape(const Report *report)
{
    return (CallTreeShape){report->options.by, report->options.threads, .labels = true,
                           .without_ids = report->options.without_ids};
}

double report_diff_scale(const Report *before, const Report *after, EventKind event)
{
    if (event_type(event)->is_snapshot)
        return 1;
    double scale = 1;
    uint32_t old_frequency = profile_info(before->profile)->frequency;
    uint32_t new_frequency = profile_info(after->profile)->frequency;
    if (event == EVENT_CPU && old_frequency && new_frequency)
        scale = (double)new_frequency / old_frequency;
    if (before->duration && after->duration && !after->options.absolute)
        scale *= (double)after->duration / before->duration;
    return scale;
}

uint64_t report_cpu_time(const Report *report, uint64_t samples)
{
    uint32_t frequency = profile_get_info(report->profile)->frequency;
    return frequency ? MIN(samples * 1e9 / frequency, 0x1p62) : 0;
}
