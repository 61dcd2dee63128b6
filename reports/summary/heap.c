/* Where a process's memory is, which objects fill its heap, and what holds them. */
#include "reports/summary/heap.h"

#include "reports/heap_figures.h"

#include <string.h>

enum {
    FIGURE_ROWS = 8, /* more than a snapshot has */
    BRIEF_ROWS = 5,
};

FrameId heap_path_root(const Profile *profile, StackId path)
{
    while (path && profile_stack_caller(profile, path))
        path = profile_stack_caller(profile, path);
    return path ? profile_stack_frame(profile, path) : 0;
}

GPtrArray *heap_figure_names(const Profile *profile, const char *group)
{
    GPtrArray *names = g_ptr_array_new();
    size_t count;
    const ProfileFigure *figures = profile_figures(profile, &count);
    for (size_t i = 0; i < count && names->len < FIGURE_ROWS; i++) {
        char *name = (char *)profile_string(profile, figures[i].name);
        if (!strcmp(profile_string(profile, figures[i].group), group) &&
            !g_ptr_array_find(names, name, nullptr))
            g_ptr_array_add(names, name);
    }
    return names;
}

static void add_memory(const EventSection *at)
{
    g_autoptr(GPtrArray) parts = heap_figure_names(at->profile, HEAP_FIGURES_MEMORY);
    uint64_t total = 0, swapped = profile_figure(at->profile, HEAP_FIGURES, HEAP_FIGURE_SWAPPED);
    for (guint i = 0; i < parts->len; i++)
        total += profile_figure(at->profile, HEAP_FIGURES_MEMORY, parts->pdata[i]);
    summary_fact(at->section, cell_bytes("resident", "{} resident in the process", total));
    summary_fact(at->section, cell_bytes("swapped", swapped ? "{} swapped out" : nullptr, swapped));
    SummaryTable *table = summary_table(at->section, "memory", nullptr, FIGURE_ROWS);
    for (guint i = 0; i < parts->len; i++) {
        uint64_t bytes = profile_figure(at->profile, HEAP_FIGURES_MEMORY, parts->pdata[i]);
        summary_row(table, cell_bytes("value", "Resident", bytes),
                    cell_percent("percent", "", bytes, total),
                    cell_text("name", "Process memory", parts->pdata[i]));
    }
}

static void add_spaces(const EventSection *at)
{
    g_autoptr(GPtrArray) spaces = heap_figure_names(at->profile, HEAP_FIGURES_CAPACITY);
    SummaryTable *table = summary_table(at->section, "spaces", nullptr, FIGURE_ROWS);
    for (guint i = 0; i < spaces->len; i++) {
        uint64_t capacity = profile_figure(at->profile, HEAP_FIGURES_CAPACITY, spaces->pdata[i]);
        uint64_t live = profile_figure(at->profile, HEAP_FIGURES_LIVE, spaces->pdata[i]);
        summary_row(table, cell_bytes("capacity", "Capacity", capacity),
                    cell_bytes("value", "Live", live), cell_percent("percent", "", live, capacity),
                    cell_text("name", "Space", spaces->pdata[i]));
    }
}

/* `extra` is the retained size. */
static void add_ranking(const EventSection *at, SummaryTable *table, const GPtrArray *ranked,
                        const char *title, bool by_frame)
{
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *row = ranked->pdata[i];
        const char *name = by_frame ? grouping_frame_name(at->profile, row->key.first)
                                    : profile_string(at->profile, row->key.first);
        summary_row(table, cell_bytes("value", "Bytes", row->totals.value),
                    cell_percent("percent", "", row->totals.value, at->totals.value),
                    cell_count("count", "Objects", row->totals.count),
                    cell_bytes("retained", "Retained", row->totals.extra),
                    cell_text("name", title, name));
    }
}

static int by_retained(const void *left, const void *right)
{
    uint64_t a = (*(TallyRow *const *)left)->totals.extra;
    uint64_t b = (*(TallyRow *const *)right)->totals.extra;
    return (a < b) - (a > b);
}

static void add_classes(const EventSection *at, const Tally *classes)
{
    g_autoptr(GPtrArray) ranked = tally_ranked(classes);
    add_ranking(at, summary_table(at->section, "labels", nullptr, BRIEF_ROWS), ranked, "Class",
                false);
    if (at->report->options.holders)
        return;
    g_ptr_array_sort(ranked, by_retained);
    add_ranking(at, summary_stack_table(at->section, "retainers", nullptr, BRIEF_ROWS), ranked,
                "Class that retains most", false);
}

static void add_paths(const EventSection *at, const Tally *paths)
{
    g_autoptr(GPtrArray) ranked = tally_ranked(paths);
    SummaryTable *table = summary_stack_table(at->section, "paths", nullptr, BRIEF_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *path = ranked->pdata[i];
        SummaryRow *row = summary_row(
            table, cell_bytes("value", "Bytes", path->totals.value),
            cell_percent("percent", "", path->totals.value, at->totals.value),
            cell_count("count", "Objects", path->totals.count),
            cell_text("name", "Class and path", profile_string(at->profile, path->key.second)));
        summary_stack(row, "path", "held by", at->profile, path->key.first);
    }
}

static void add_objects(const EventSection *at)
{
    g_autoptr(Tally) classes = tally_new(), roots = tally_new(), paths = tally_new();
    uint64_t shared = 0;
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        tally_add(classes, sample.label, 0, &sample);
        tally_add(paths, sample.stack, sample.label, &sample);
        /* A root retains what no other root reaches. */
        sample.extra = sample.detail ? 0 : sample.value;
        shared += sample.detail ? sample.count : 0;
        if (sample.stack)
            tally_add(roots, heap_path_root(at->profile, sample.stack), 0, &sample);
    }
    if (at->report->options.holders && shared)
        summary_note(at->section,
                     summary_printf(at->section->summary,
                                    "Other roots also reach %" G_GUINT64_FORMAT
                                    " of these objects. Each is shown under one path only.",
                                    shared));
    add_classes(at, classes);
    g_autoptr(GPtrArray) ranked = tally_ranked(roots);
    add_ranking(at, summary_stack_table(at->section, "roots", nullptr, 2 * BRIEF_ROWS), ranked,
                "Root", true);
    add_paths(at, paths);
}

void summarise_heap(const EventSection *at)
{
    const char *holders = at->report->options.holders;
    uint64_t pause = profile_figure(at->profile, HEAP_FIGURES, HEAP_FIGURE_PAUSE);
    section_totals(at, at->count || pause ? "{} live" : nullptr,
                   at->count ? "{} objects" : nullptr);
    if (holders && !at->count)
        summary_note(at->section, summary_printf(at->section->summary,
                                                 "No live object's class matches '%s'.", holders));
    if (!holders) {
        add_memory(at);
        add_spaces(at);
        summary_fact(at->section,
                     cell_time("pause_ns", pause ? "paused for {}" : "not paused", pause));
    }
    add_objects(at);
}
