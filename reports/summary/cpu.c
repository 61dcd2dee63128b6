/* Where the CPU time went: functions, the managed methods behind them, trampolines and threads. */
#include "reports/summary/event_section.h"

#include <string.h>

#define TRAMPOLINE_PREFIX "[trampoline "

enum {
    SELF_ROWS = 8,
    RESPONSIBLE_ROWS = 5,
    TOTAL_ROWS = 6,
    TRAMPOLINE_ROWS = 3,
    THREAD_ROWS = 4,
    LEAST_BRIEF_PER_MILLE = 5,
};

/* Samples by id. All else is worked out from these, in time that does not grow with the samples. */
typedef struct {
    uint64_t *stacks, *threads;
} Weights;

static const Frame *leaf_of(const EventSection *at, StackId stack)
{
    return profile_frame(at->profile, profile_stack_frame(at->profile, stack));
}

static void add_weight(Tally *tally, uint32_t first, uint32_t second, uint64_t weight)
{
    tally_at(tally, (TallyKey){first, .second = second})->totals.value += weight;
}

static void add_facts(const EventSection *at, const Weights *weights)
{
    static const struct {
        const char *key, *phrase;
    } kinds[] = {
        [FRAME_MANAGED] = {"managed_percent", "{} managed"},
        [FRAME_WRAPPER] = {"wrapper_percent", "{} wrappers"},
        [FRAME_TRAMPOLINE] = {"trampoline_percent", "{} trampolines"},
        [FRAME_NATIVE] = {"native_percent", "{} native"},
        [FRAME_KERNEL] = {"kernel_percent", "{} kernel"},
        [FRAME_MARKER] = {"unknown_percent", "{} unknown"},
    };
    uint64_t by_kind[G_N_ELEMENTS(kinds)] = {[FRAME_MARKER] = weights->stacks[0]};
    for (StackId id = 1; id <= profile_stack_count(at->profile); id++)
        by_kind[leaf_of(at, id)->kind] += weights->stacks[id];
    uint64_t time = report_cpu_time(at->report, at->totals.value);
    section_totals(at, "{} sample[s]", nullptr);
    summary_fact(at->section, cell_time("cpu_ns", "about {}", time));
    summary_fact(at->section, cell_ratio("cores", "{} cores", time, at->report->duration));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        summary_fact(at->section, cell_percent(kinds[i].key, by_kind[i] ? kinds[i].phrase : nullptr,
                                               by_kind[i], at->totals.value));
}

static void add_self(const EventSection *at, const Weights *weights, const CallTreeSums *sums)
{
    bool by_owner = grouping_is_by_owner(at->report->options.by);
    g_autoptr(Tally) callers = tally_new();
    for (StackId id = 1; !by_owner && id <= profile_stack_count(at->profile); id++) {
        if (weights->stacks[id])
            add_weight(callers, blame_leaf(at->blame, id), blame_caller(at->blame, id),
                       weights->stacks[id]);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(sums->self), parts = tally_grouped(callers);
    SummaryTable *table = summary_table(at->section, "self", nullptr, SELF_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *self = ranked->pdata[i];
        const Frame *frame = profile_frame(at->names, self->key.first);
        uint64_t total = tally_find(sums->total, self->key)->totals.value;
        bool is_kernel = frame->kind == FRAME_KERNEL && at->report->options.by <= BY_LINE;
        const char *name =
            summary_printf(table->summary, "%s%s", profile_string(at->names, frame->name),
                           is_kernel ? " [kernel]" : "");
        SummaryRow *row = summary_row(
            table, cell_percent("self_percent", "Self", self->totals.value, at->totals.value),
            cell_percent("total_percent", "Total", total, at->totals.value),
            cell_count("self", table->summary->in_depth ? "Samples" : nullptr, self->totals.value),
            cell_count("total", nullptr, total),
            cell_text("module", nullptr, profile_string(at->names, frame->module)),
            cell_text("name", section_site_title(at), name));
        section_shares(at, row, "callers", "from", parts, self->key.first, KEY_SITE);
    }
}

static void add_responsible(const EventSection *at, const Weights *weights)
{
    FrameId nobody = grouping_marker(at->names, "[no managed caller]");
    g_autoptr(Tally) sites = tally_new(), leaves = tally_new();
    for (StackId id = 0; id <= profile_stack_count(at->profile); id++) {
        if (!weights->stacks[id])
            continue;
        StackId responsible = blame_stack(at->blame, id);
        FrameId site = responsible ? blame_leaf(at->blame, responsible) : nobody;
        add_weight(sites, site, 0, weights->stacks[id]);
        tally_at(sites, (TallyKey){.first = site})->totals.extra +=
            responsible == id ? 0 : weights->stacks[id];
        add_weight(leaves, site, responsible == id ? 0 : blame_leaf(at->blame, id),
                   weights->stacks[id]);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(sites), parts = tally_grouped(leaves);
    SummaryTable *table = summary_table(at->section, "responsible", nullptr, RESPONSIBLE_ROWS);
    const char *heading = summary_printf(table->summary, "%s, with its native and kernel time",
                                         section_site_title(at));
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *site = ranked->pdata[i];
        SummaryRow *row = summary_row(
            table, cell_percent("percent", "Own", site->totals.value, at->totals.value),
            cell_percent("native_percent", "Native", site->totals.extra, at->totals.value),
            cell_count("value", nullptr, site->totals.value),
            cell_text("name", heading, section_key_name(at, KEY_SITE, site->key.first)));
        if (table->summary->in_depth)
            section_shares(at, row, "leaves", "in", parts, site->key.first, KEY_SITE);
    }
}

/* "imt", from "[trampoline imt] IShape:Area ()", as a string of `names`. */
static StringId trampoline_kind(const EventSection *at, const Frame *frame)
{
    const char *name = profile_string(at->profile, frame->name);
    if (g_str_has_prefix(name, TRAMPOLINE_PREFIX))
        name += strlen(TRAMPOLINE_PREFIX);
    g_autofree char *kind = g_strndup(name, strcspn(name, "]"));
    return profile_add_string(at->names, kind);
}

static void add_trampolines(const EventSection *at, const Weights *weights)
{
    g_autoptr(Tally) kinds = tally_new(), each = tally_new();
    for (StackId id = 1; id <= profile_stack_count(at->profile); id++) {
        if (!weights->stacks[id] || leaf_of(at, id)->kind != FRAME_TRAMPOLINE)
            continue;
        StringId kind = trampoline_kind(at, leaf_of(at, id));
        add_weight(kinds, kind, 0, weights->stacks[id]);
        add_weight(each, kind, leaf_of(at, id)->name, weights->stacks[id]);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(kinds), parts = tally_grouped(each);
    SummaryTable *table = summary_table(at->section, "trampolines", nullptr, TRAMPOLINE_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *kind = ranked->pdata[i];
        SummaryRow *row = summary_row(
            table, cell_percent("percent", "Self", kind->totals.value, at->totals.value),
            cell_count("value", "Samples", kind->totals.value),
            cell_text("name", "Trampoline kind", profile_string(at->names, kind->key.first)));
        if (table->summary->in_depth ||
            kind->totals.value * 1000 >= at->totals.value * LEAST_BRIEF_PER_MILLE)
            section_shares(at, row, "trampolines", "in", parts, kind->key.first, KEY_STRING);
    }
}

/* Threads of one name are a pool, or come and go, so a brief summary counts them together. */
static void add_thread_names(const EventSection *at, const Weights *weights)
{
    g_autoptr(Tally) names = tally_new();
    for (ThreadId id = 0; id <= profile_thread_count(at->profile); id++) {
        if (weights->threads[id])
            tally_add(names, profile_thread(at->profile, id)->name, 0,
                      &(Sample){.value = weights->threads[id], .count = 1});
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(names);
    SummaryTable *table = summary_table(at->section, "thread_names", nullptr, THREAD_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *name = ranked->pdata[i];
        summary_row(table, cell_percent("percent", "Share", name->totals.value, at->totals.value),
                    cell_count("value", nullptr, name->totals.value),
                    cell_time("cpu_ns", "CPU", report_cpu_time(at->report, name->totals.value)),
                    cell_count("threads", "Threads", name->totals.count),
                    cell_text("name", "Thread name",
                              name->key.first ? profile_string(at->profile, name->key.first)
                                              : "[unnamed]"));
    }
}

static void add_threads(const EventSection *at, const Weights *weights)
{
    SummaryTable *table = summary_table(at->section, "threads", nullptr, 0);
    g_autoptr(Tally) threads = tally_new();
    for (ThreadId id = 0; table->limit && id <= profile_thread_count(at->profile); id++) {
        if (weights->threads[id] || (id && !at->report->filtered))
            add_weight(threads, id, 0, weights->threads[id]);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(threads);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *row = ranked->pdata[i];
        const ProfileThread *thread = profile_thread(at->profile, row->key.first);
        uint64_t end = thread->end ?: profile_get_info(at->profile)->duration;
        summary_row(table, cell_percent("percent", "Share", row->totals.value, at->totals.value),
                    cell_count("value", nullptr, row->totals.value),
                    cell_time("cpu_ns", "CPU", report_cpu_time(at->report, row->totals.value)),
                    cell_time("start_ns", "Started", thread->start),
                    cell_time("lifetime_ns", "Lived", end - MIN(end, thread->start)),
                    cell_count("pid", nullptr, profile_process(at->profile, thread->process)->pid),
                    cell_count("tid", nullptr, thread->tid),
                    cell_text("name", "Thread", section_key_name(at, KEY_THREAD, row->key.first)));
    }
}

void summarise_cpu(const EventSection *at)
{
    g_autofree uint64_t *stacks = g_new0(uint64_t, profile_stack_count(at->profile) + 1);
    g_autofree uint64_t *threads = g_new0(uint64_t, profile_thread_count(at->profile) + 1);
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        stacks[sample.stack] += sample.value;
        threads[sample.thread] += sample.value;
    }
    Weights weights = {stacks, threads};
    Grouping by = at->report->options.by;
    g_autoptr(CallTree) tree =
        call_tree_new(at->names, at->profile, at->event, (CallTreeShape){.by = by});
    g_auto(CallTreeSums) sums = call_tree_sums(tree);
    add_facts(at, &weights);
    add_self(at, &weights, &sums);
    if (!grouping_is_by_owner(by))
        add_responsible(at, &weights);
    section_inclusive(at, &sums, at->totals.value, TOTAL_ROWS);
    add_trampolines(at, &weights);
    add_thread_names(at, &weights);
    add_threads(at, &weights);
    section_stacks(at, summary_stack_table(at->section, "stacks", "Hottest stacks", 0), nullptr);
}
