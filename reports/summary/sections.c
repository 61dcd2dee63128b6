#include "reports/summary/sections.h"

#include "reports/summary/comparison.h"
#include "reports/summary/event_section.h"
#include "reports/summary/heap.h"
#include "reports/summary/overview.h"

typedef struct {
    EventKind event;
    void (*summarise)(const EventSection *at);
    void (*compare)(SummarySection *section, const Report *before, const Report *after,
                    EventKind event);
} SectionWriter;

/* In the order of the report: first what the user asked for beyond the default events. */
static const SectionWriter writers[] = {
    {EVENT_INVERSION, summarise_inversion, compare_event},
    {EVENT_PATH, summarise_path, compare_event},
    {EVENT_FILE, summarise_file, compare_event},
    {EVENT_CALLS, summarise_calls, compare_event},
    {EVENT_COVERAGE, summarise_coverage, compare_coverage},
    {EVENT_HEAP, summarise_heap, compare_heap},
    {EVENT_WALL, summarise_wall, compare_event},
    {EVENT_CPU, summarise_cpu, compare_event},
    {EVENT_ALLOC, summarise_alloc, compare_event},
    {EVENT_GC, summarise_gc, compare_event},
    {EVENT_LOCK, summarise_lock, compare_event},
    {EVENT_EXCEPTION, summarise_exception, compare_event},
    {EVENT_JIT, summarise_jit, compare_event},
};

static_assert(G_N_ELEMENTS(writers) == EVENT_KINDS);

static SummarySection *open_section(Summary *summary, EventKind event)
{
    const EventType *type = event_type(event);
    SummarySection *section = summary_section(summary, type->name, type->title);
    summary_fact(section, cell_text("unit", nullptr, unit_name(type->unit)));
    return section;
}

static void summarise_event(EventSection *at, const SectionWriter *writer, Blame **blames)
{
    at->count = profile_sample_count(at->profile, at->event);
    /* A heap snapshot has figures to show even where it lists no object. */
    if (!at->count && at->event != EVENT_HEAP) {
        summary_fact(at->section, cell_count("value", "none", 0));
        summary_fact(at->section, cell_count("count", nullptr, 0));
        return;
    }
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        totals_add_sample(&at->totals, &sample);
    }
    BlameRule rule = blame_rule_for(at->event);
    at->blame = blames[rule] = blames[rule] ?: blame_new(at->names, at->report, rule);
    writer->summarise(at);
    summary_fact(at->section,
                 cell_count("estimated_from",
                            at->totals.estimates ? "estimates (~) from {} sample[s]" : nullptr,
                            at->totals.estimates));
}

Summary *summary_of_report(const Report *report, size_t depth_rows)
{
    Summary *summary = summary_new(&report->options, depth_rows);
    g_autoptr(Profile) names = profile_new();
    Blame *blames[BLAME_RULES] = {nullptr};
    summarise_recording(summary_section(summary, "recording", "Recording"), report);
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        EventKind event = writers[i].event;
        if (!report_shows(report, event))
            continue;
        EventSection at = {open_section(summary, event), report, report->profile, event,
                           .names = names};
        summarise_event(&at, &writers[i], blames);
    }
    /* A heap snapshot takes no observations. */
    if (report->events != 1U << EVENT_HEAP)
        summarise_accounting(summary_section(summary, "profiler", "Profiler"), report);
    for (BlameRule rule = 0; rule < BLAME_RULES; rule++)
        g_clear_pointer(&blames[rule], blame_free);
    return summary;
}

Summary *summary_of_diff(const Report *before, const Report *after, size_t depth_rows)
{
    Summary *summary = summary_new(&after->options, depth_rows);
    summarise_recording(summary_section(summary, "old", "Old"), before);
    SummarySection *newer = summary_section(summary, "new", "New");
    summarise_recording(newer, after);
    bool has_rates = false;
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        EventKind event = writers[i].event;
        if (!report_shows(after, event))
            continue;
        has_rates |= !event_type(event)->is_snapshot;
        writers[i].compare(open_section(summary, event), before, after, event);
    }
    if (has_rates && !after->options.absolute && before->duration != after->duration)
        summary_note(newer, "Old figures are scaled to the new duration. For two runs of the same "
                            "work, add --absolute.");
    return summary;
}
