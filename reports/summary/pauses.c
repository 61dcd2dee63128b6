/* The time that the runtime takes from the program: collections and compiles. */
#include "reports/summary/event_section.h"

enum {
    GENERATION_ROWS = 4,
    COMPILE_ROWS = 3,
};

typedef struct {
    uint64_t length, weight; /* an estimate stands for several pauses of this mean length */
    StringId generation;
    uint32_t index;
} Pause;

static uint64_t pause_weight(const Sample *sample)
{
    return sample->flags & SAMPLE_ESTIMATED ? MAX(sample->count, 1) : 1;
}

static int by_length(const void *left, const void *right)
{
    uint64_t a = ((Pause *)left)->length, b = ((Pause *)right)->length;
    return (a > b) - (a < b);
}

static int by_generation(const void *left, const void *right)
{
    StringId a = ((Pause *)left)->generation, b = ((Pause *)right)->generation;
    return a == b ? by_length(left, right) : (a > b) - (a < b);
}

static uint64_t count_pauses(const Pause *pauses, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += pauses[i].weight;
    return total;
}

/* By nearest rank, so it is the length of a pause that happened. */
static uint64_t percentile(const Pause *sorted, size_t count, size_t percent)
{
    uint64_t rank = (count_pauses(sorted, count) * percent + 99) / 100;
    while (--count && rank > sorted->weight)
        rank -= sorted++->weight;
    return sorted->length;
}

static void add_generations(const EventSection *at, const Pause *pauses)
{
    g_autofree Pause *sorted = g_memdup2(pauses, at->count * sizeof *pauses);
    qsort(sorted, at->count, sizeof *sorted, by_generation);
    g_autoptr(Tally) generations = tally_new();
    for (size_t i = at->count; i--;) {
        Sample sample = section_sample(at, sorted[i].index);
        TallyRow *row = tally_at(generations, (TallyKey){.first = sample.label});
        totals_add_sample(&row->totals, &sample);
        row->note = i;
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(generations);
    SummaryTable *table = summary_table(at->section, "generations", nullptr, GENERATION_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *row = ranked->pdata[i];
        size_t count = row->totals.observations;
        summary_row(
            table, cell_value_of("Paused", at->event, &row->totals),
            cell_count_of("Collections", &row->totals),
            cell_count("pauses", nullptr, count_pauses(sorted + row->note, count)),
            cell_time("p50_ns", "p50", percentile(sorted + row->note, count, 50)),
            cell_time("p99_ns", "p99", percentile(sorted + row->note, count, 99)),
            cell_time("longest_ns", "Longest", percentile(sorted + row->note, count, 100)),
            cell_time("stopping_ns", "Stopping", row->totals.extra),
            cell_text("name", "Generation", section_key_name(at, KEY_STRING, row->key.first)));
    }
}

static void add_longest(const EventSection *at, const Pause *sorted)
{
    SummaryTable *table = summary_table(at->section, "longest", "Longest pauses", 0);
    for (size_t i = 0; i < summary_take(table, at->count); i++) {
        Sample sample = section_sample(at, sorted[at->count - 1 - i].index);
        summary_row(
            table, cell_time("value", "Paused", sample_own_value(&sample)),
            cell_time("stopping_ns", "Stopping", sample.extra / pause_weight(&sample)),
            cell_time("time_ns", "At", sample.time),
            cell_text("name", "Generation", section_key_name(at, KEY_STRING, sample.label)),
            cell_text("thread", "Started by", section_key_name(at, KEY_THREAD, sample.thread)));
    }
}

void summarise_gc(const EventSection *at)
{
    g_autofree Pause *pauses = g_new(Pause, at->count);
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        pauses[i] = (Pause){sample_own_value(&sample), pause_weight(&sample), sample.label, i};
    }
    qsort(pauses, at->count, sizeof *pauses, by_length);
    summary_fact(at->section, cell_count_of("{} collection[s]", &at->totals));
    uint64_t count = count_pauses(pauses, at->count);
    summary_fact(at->section,
                 cell_count("pauses", count == at->totals.count ? nullptr : "{} pause[s]", count));
    section_totals(at, "{} paused", nullptr);
    summary_fact(at->section,
                 cell_percent("percent", "{} of the time", at->totals.value, at->report->duration));
    summary_fact(at->section, cell_time("p50_ns", "p50 {}", percentile(pauses, at->count, 50)));
    summary_fact(at->section, cell_time("p99_ns", "p99 {}", percentile(pauses, at->count, 99)));
    summary_fact(at->section,
                 cell_time("longest_ns", "longest {}", percentile(pauses, at->count, 100)));
    summary_fact(at->section, cell_time("stopping_ns", nullptr, at->totals.extra));
    add_generations(at, pauses);
    add_longest(at, pauses);
}

void summarise_jit(const EventSection *at)
{
    summary_fact(at->section, cell_count_of("{} method[s]", &at->totals));
    section_totals(at, "{} compiling", nullptr);
    summary_fact(at->section, cell_bytes("code_bytes", "{} of code", at->totals.extra));
    g_autoptr(Tally) methods = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        tally_add(methods, blame_site(at->blame, &sample), 0, &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(methods);
    SummaryTable *table = summary_table(at->section, "slowest", nullptr, COMPILE_ROWS);
    const char *heading =
        summary_printf(table->summary, "Slowest %s", grouping_name(at->report->options.by));
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *method = ranked->pdata[i];
        summary_row(table, cell_value_of("Time", at->event, &method->totals),
                    cell_count_of(table->summary->in_depth ? "Compiles" : nullptr, &method->totals),
                    cell_bytes("code_bytes", "Code", method->totals.extra),
                    cell_text("name", heading, section_key_name(at, KEY_SITE, method->key.first)));
    }
}
