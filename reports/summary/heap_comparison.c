/*
 * What grew between two heap snapshots. Most of a leak's bytes are usually arrays, strings and
 * delegates, so the application's own classes that multiplied come first, by what they retain.
 */
#include "reports/heap_figures.h"
#include "reports/patterns.h"
#include "reports/summary/heap.h"

enum {
    BRIEF_ROWS = 5,
    /* A suspect retains at least this fraction of the growth of the class that grew most. */
    SUSPECT_DIVISOR = 10,
};

/* New less old, by ids of `names`. The totals wrap around, and are read as signed. */
typedef struct {
    SummarySection *section;
    Profile *names;
    Tally *classes, *roots, *paths; /* a path's key is its class, then its stack */
    Tally *worst_paths;             /* by class: `note` is the stack that grew most */
} Growth;

static uint64_t add_side(Growth *growth, const Profile *profile, uint64_t sign)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_HEAP); i++) {
        Sample sample = profile_sample(profile, EVENT_HEAP, i);
        StringId label = profile_import_string(growth->names, profile, sample.label);
        StackId path = profile_import_stack(growth->names, profile, sample.stack);
        FrameId root = heap_path_root(growth->names, path);
        Totals *sums[] = {
            &tally_at(growth->classes, (TallyKey){.first = label})->totals,
            &tally_at(growth->paths, (TallyKey){.first = label, .second = path})->totals,
            root ? &tally_at(growth->roots, (TallyKey){.first = root})->totals : &(Totals){},
        };
        for (size_t j = 0; j < G_N_ELEMENTS(sums); j++) {
            sums[j]->value += sign * sample.value;
            sums[j]->count += sign * sample.count;
            sums[j]->extra += sign * sample.extra;
        }
        bytes += sample.value;
    }
    return bytes;
}

static void find_worst_paths(Growth *growth)
{
    for (size_t i = 0; i < tally_count(growth->paths); i++) {
        const TallyRow *path = tally_row(growth->paths, i);
        TallyRow *worst = tally_at(growth->worst_paths, (TallyKey){.first = path->key.first});
        if ((int64_t)path->totals.value > (int64_t)worst->totals.value) {
            worst->totals.value = path->totals.value;
            worst->note = path->key.second;
        }
    }
}

static int falling(uint64_t a, uint64_t b)
{
    return ((int64_t)a < (int64_t)b) - ((int64_t)a > (int64_t)b);
}

static int by_bytes(const void *a, const void *b)
{
    return falling((*(TallyRow *const *)a)->totals.value, (*(TallyRow *const *)b)->totals.value);
}

static int by_retained(const void *a, const void *b)
{
    return falling((*(TallyRow *const *)a)->totals.extra, (*(TallyRow *const *)b)->totals.extra);
}

/* The rows that changed, from the greatest growth to the greatest fall. */
static GPtrArray *changed(const Tally *tally)
{
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < tally_count(tally); i++)
        if (tally_row(tally, i)->totals.value || tally_row(tally, i)->totals.count)
            g_ptr_array_add(rows, tally_row(tally, i));
    g_ptr_array_sort(rows, by_bytes);
    return rows;
}

static bool is_application_class(const char *name, const ReportOptions *options)
{
    static const char *const framework[] = {"System.", "Microsoft.", "Mono."};
    for (size_t i = 0; i < G_N_ELEMENTS(framework); i++)
        if (g_str_has_prefix(name, framework[i]))
            return false;
    return !g_str_has_suffix(name, "]") && !patterns_match(options->libraries, name);
}

static GPtrArray *suspects_among(const Growth *growth, const GPtrArray *classes,
                                 const ReportOptions *options)
{
    GPtrArray *suspects = g_ptr_array_new();
    for (guint i = 0; i < classes->len; i++) {
        TallyRow *row = classes->pdata[i];
        int64_t least = (int64_t)((TallyRow *)classes->pdata[0])->totals.value / SUSPECT_DIVISOR;
        if ((int64_t)row->totals.count > 0 && (int64_t)row->totals.extra >= least &&
            is_application_class(profile_string(growth->names, row->key.first), options))
            g_ptr_array_add(suspects, row);
    }
    g_ptr_array_sort(suspects, by_retained);
    return suspects;
}

static void add_classes(const Growth *growth, SummaryTable *table, const char *title,
                        const GPtrArray *classes, size_t paths)
{
    for (size_t i = 0; i < summary_take(table, classes->len); i++) {
        const TallyRow *change = classes->pdata[i];
        SummaryRow *row = summary_row(
            table, cell_change(cell_bytes("change", "Bytes", change->totals.value)),
            cell_change(cell_count("count_change", "Objects", change->totals.count)),
            cell_change(cell_bytes("retained_change", "Retained", change->totals.extra)),
            cell_text("name", title, profile_string(growth->names, change->key.first)));
        summary_stack(row, "path", "held by", growth->names,
                      i < paths ? tally_find(growth->worst_paths, change->key)->note : 0);
    }
}

static void add_roots(const Growth *growth)
{
    g_autoptr(GPtrArray) roots = changed(growth->roots);
    SummaryTable *table = summary_stack_table(growth->section, "roots", nullptr, BRIEF_ROWS);
    for (size_t i = 0; i < summary_take(table, roots->len); i++) {
        const TallyRow *root = roots->pdata[i];
        summary_row(table, cell_change(cell_bytes("change", "Bytes", root->totals.value)),
                    cell_change(cell_count("count_change", "Objects", root->totals.count)),
                    cell_text("name", "Root", grouping_frame_name(growth->names, root->key.first)));
    }
}

static void add_objects(SummarySection *section, const Report *before, const Report *after)
{
    g_autoptr(Profile) names = profile_new();
    g_autoptr(Tally) classes = tally_new(), roots = tally_new(), paths = tally_new();
    g_autoptr(Tally) worst_paths = tally_new();
    Growth growth = {section, names, classes, roots, paths, worst_paths};
    uint64_t old = add_side(&growth, before->profile, -1),
             new = add_side(&growth, after->profile, 1);
    summary_fact(section, cell_bytes("old", "{} live before", old));
    summary_fact(section, cell_bytes("new", "{} now", new));
    summary_fact(section, cell_change(cell_bytes("change", "{}", new - old)));

    find_worst_paths(&growth);
    g_autoptr(GPtrArray) all = changed(classes);
    g_autoptr(GPtrArray) suspects = suspects_among(&growth, all, &after->options);
    add_classes(&growth, summary_stack_table(section, "suspects", nullptr, BRIEF_ROWS),
                "Application class that multiplied", suspects, SIZE_MAX);
    add_roots(&growth);
    add_classes(&growth, summary_table(section, "labels", nullptr, BRIEF_ROWS), "Class", all,
                after->options.rows ? SIZE_MAX : BRIEF_ROWS);
}

static void add_memory(SummarySection *section, const Profile *before, const Profile *after)
{
    g_autoptr(GPtrArray) parts = heap_figure_names(after, HEAP_FIGURES_MEMORY);
    SummaryTable *table = summary_table(section, "memory", nullptr, parts->len);
    for (guint i = 0; i < parts->len; i++) {
        uint64_t old = profile_figure(before, HEAP_FIGURES_MEMORY, parts->pdata[i]);
        uint64_t new = profile_figure(after, HEAP_FIGURES_MEMORY, parts->pdata[i]);
        summary_row(table, cell_change(cell_bytes("change", "Resident", new - old)),
                    cell_bytes("old", "Old", old), cell_bytes("new", "New", new),
                    cell_text("name", "Process memory", parts->pdata[i]));
    }
}

static bool lists_objects(const Report *report)
{
    return profile_figure(report->profile, HEAP_FIGURES, HEAP_FIGURE_PAUSE);
}

void compare_heap(SummarySection *section, const Report *before, const Report *after,
                  [[maybe_unused]] EventKind event)
{
    if (lists_objects(before) && lists_objects(after))
        add_objects(section, before, after);
    else
        summary_fact(section, cell_text("objects", "{}", "objects are not listed in both"));
    add_memory(section, before->profile, after->profile);
}
