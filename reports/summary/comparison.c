/*
 * Observations are taken to arrive at random, so a sum of weights has the sum of their squares as
 * its variance. A change counts when it is several standard deviations of the difference.
 */
#include "reports/summary/comparison.h"

#include "reports/blame.h"
#include "reports/covered_methods.h"

#include <math.h>

enum {
    /* Of a thousand unchanged rows, about three pass this by chance. */
    LEAST_DEVIATIONS = 3,
    CHANGE_ROWS = 5,
    NOISE_ROWS = 2,
    COVERAGE_ROWS = 5,
};

typedef struct {
    FrameId name;
    double before, after;
    bool beyond_noise;
} Change;

typedef struct {
    SummarySection *section;
    EventKind event;
    double scale;
    Profile *names;
} Comparison;

/* Sums of one recording by frame of `names`. */
typedef struct {
    Totals totals;
    Tally *labels, *sites;
    CallTreeSums sums;
} Side;

static Side side_new(const Comparison *at, const Report *report)
{
    CallTreeShape shape = {report->options.by, .without_ids = true, .without_idle = true};
    g_autoptr(CallTree) tree = call_tree_new(at->names, report->profile, at->event, shape);
    g_autoptr(Blame) blame = blame_new(at->names, report, blame_rule_for(at->event));
    g_autofree FrameId *labels = g_new0(FrameId, profile_string_count(report->profile) + 1);
    Side side = {*call_tree_totals(tree), tally_new(), tally_new(), call_tree_sums(tree)};
    for (size_t i = 0; i < profile_sample_count(report->profile, at->event); i++) {
        Sample sample = profile_sample(report->profile, at->event, i);
        if (sample.flags & SAMPLE_IDLE)
            continue;
        if (sample.label && !labels[sample.label])
            labels[sample.label] =
                grouping_marker(at->names, profile_string(report->profile, sample.label));
        if (sample.label)
            tally_add(side.labels, labels[sample.label], 0, &sample);
        if (sample.stack)
            tally_add(side.sites, blame_site(blame, &sample), 0, &sample);
    }
    return side;
}

static void side_clear(Side *side)
{
    tally_free(side->labels);
    tally_free(side->sites);
    call_tree_sums_clear(&side->sums);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static Change change_of(const Comparison *at, FrameId name, const Totals *before,
                        const Totals *after)
{
    Change change = {name, before->value * at->scale, after->value, true};
    double deviation = sqrt(before->variance * at->scale * at->scale + after->variance);
    if (!event_type(at->event)->is_snapshot)
        change.beyond_noise = fabs(change.after - change.before) > LEAST_DEVIATIONS * deviation;
    return change;
}

static int by_size(const void *left, const void *right)
{
    double a = fabs(((Change *)left)->after - ((Change *)left)->before);
    double b = fabs(((Change *)right)->after - ((Change *)right)->before);
    return (a < b) - (a > b);
}

static Cell amount(const Comparison *at, const char *key, const char *title, double value)
{
    return cell_amount(key, title, event_type(at->event)->unit,
                       llround(CLAMP(value, -0x1p62, 0x1p62)));
}

static void add_rows(const Comparison *at, SummaryTable *table, const char *heading,
                     GArray *changes)
{
    g_array_sort(changes, by_size);
    for (size_t i = 0; i < summary_take(table, changes->len); i++) {
        const Change *change = &g_array_index(changes, Change, i);
        double growth = change->after - change->before;
        summary_row(table, cell_change(amount(at, "change", "Change", growth)),
                    cell_change(cell_percent("change_percent", "Percent", growth, change->before)),
                    amount(at, "old", "Old", change->before),
                    amount(at, "new", "New", change->after),
                    cell_text("name", heading, grouping_frame_name(at->names, change->name)));
    }
}

/* `noise_key` may be nullptr, to leave the noise out. */
static void add_changes(const Comparison *at, const char *key, const char *noise_key,
                        const char *heading, const Tally *before, const Tally *after,
                        size_t brief_rows)
{
    g_autoptr(GArray) real = g_array_new(false, false, sizeof(Change));
    g_autoptr(GArray) noise = g_array_new(false, false, sizeof(Change));
    for (FrameId name = 1; name <= profile_frame_count(at->names); name++) {
        TallyKey at_name = {.first = name};
        Change change = change_of(at, name, &tally_find(before, at_name)->totals,
                                  &tally_find(after, at_name)->totals);
        if (fabs(change.after - change.before) >= 0.5)
            g_array_append_val(change.beyond_noise ? real : noise, change);
    }
    add_rows(at, summary_table(at->section, key, nullptr, brief_rows), heading, real);
    if (!noise_key)
        return;
    SummaryTable *table =
        summary_stack_table(at->section, noise_key, nullptr, brief_rows ? NOISE_ROWS : 0);
    add_rows(at, table, summary_printf(table->summary, "%s: may be noise", heading), noise);
}

void compare_event(SummarySection *section, const Report *before, const Report *after,
                   EventKind event)
{
    g_autoptr(Profile) names = profile_new();
    Comparison at = {section, event, report_diff_scale(before, after, event), names};
    g_auto(Side) old = side_new(&at, before), new = side_new(&at, after);
    Change all = change_of(&at, 0, &old.totals, &new.totals);
    const EventType *type = event_type(event);
    const char *phrase = type->unit == UNIT_BYTES
                             ? "{} before"
                             : summary_printf(section->summary, "{} %s before", type->value_noun);
    summary_fact(section, amount(&at, "old", phrase, all.before));
    summary_fact(section, amount(&at, "new", "{} now", all.after));
    summary_fact(section, cell_change(cell_percent("change_percent", all.before ? "{}" : nullptr,
                                                   all.after - all.before, all.before)));
    summary_fact(section, cell_text("verdict", all.after == all.before ? nullptr : "{}",
                                    all.beyond_noise ? "beyond noise" : "within noise"));
    summary_fact(section, cell_ratio("scale", nullptr, at.scale, 1));
    const char *by = grouping_name(after->options.by);
    const char *site = summary_printf(section->summary, "Responsible %s", by);
    add_changes(&at, "labels", "labels_noise", type->label_noun ?: "", old.labels, new.labels,
                CHANGE_ROWS);
    if (event == EVENT_CPU)
        add_changes(&at, "self", nullptr, summary_printf(section->summary, "Running %s", by),
                    old.sums.self, new.sums.self, CHANGE_ROWS);
    add_changes(&at, "sites", "sites_noise", site, old.sites, new.sites, CHANGE_ROWS);
    if (event != EVENT_GC && event != EVENT_JIT)
        add_changes(&at, "total", nullptr, "With all that it calls", old.sums.total, new.sums.total,
                    0);
}

/* By frame of `names`: the value is 1 for a method that ran. */
static Tally *coverage_of(Profile *names, const Report *report, uint64_t *ran)
{
    g_autoptr(Tally) methods = covered_methods(report->profile);
    Tally *named = tally_new();
    for (size_t i = 0; i < tally_count(methods); i++) {
        const TallyRow *method = tally_row(methods, i);
        FrameId name = grouping_frame(BY_METHOD, names, report->profile, method->key.first);
        tally_at(named, (TallyKey){.first = name})->totals.value |= method->totals.value;
        *ran += method->totals.value;
    }
    return named;
}

static void add_only_in(SummaryTable *table, const char *heading, const Profile *names,
                        const Tally *side, const Tally *other)
{
    g_autoptr(GPtrArray) only = g_ptr_array_new();
    for (size_t i = 0; i < tally_count(side); i++) {
        const TallyRow *method = tally_row(side, i);
        if (method->totals.value && !tally_find(other, method->key)->totals.value)
            g_ptr_array_add(only, (char *)grouping_frame_name(names, method->key.first));
    }
    for (size_t i = 0; i < summary_take(table, only->len); i++)
        summary_row(table, cell_text("name", heading, only->pdata[i]));
}

void compare_coverage(SummarySection *section, const Report *before, const Report *after,
                      [[maybe_unused]] EventKind event)
{
    g_autoptr(Profile) names = profile_new();
    uint64_t old_ran = 0, new_ran = 0;
    g_autoptr(Tally) old = coverage_of(names, before, &old_ran),
                     new = coverage_of(names, after, &new_ran);
    summary_fact(section, cell_count("old", "{} method[s] ran before", old_ran));
    summary_fact(section, cell_count("new", "{} now", new_ran));
    add_only_in(summary_table(section, "gained", nullptr, COVERAGE_ROWS), "Runs only now", names,
                new, old);
    add_only_in(summary_table(section, "lost", nullptr, COVERAGE_ROWS), "No longer runs", names,
                old, new);
}
