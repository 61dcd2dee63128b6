/* Files opened and left open, and paths that are right only on Windows. */
#include "reports/summary/event_section.h"

enum {
    FILE_ROWS = 4,
    LEAK_ROWS = 3,
    PATH_ROWS = 5,
};

/* The responsible frame with its line, or the marker that stands where no stack is known. */
static const char *culprit(const EventSection *at, StackId stack)
{
    if (!stack)
        return "[unknown]";
    FrameId frame = profile_stack_frame(at->profile, blame_stack(at->blame, stack) ?: stack);
    g_autofree char *name = grouping_line_name(at->profile, frame);
    return summary_printf(at->section->summary, "%s", name);
}

static void add_files(const EventSection *at)
{
    g_autoptr(Tally) files = tally_new(), openers = tally_new(), closers = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        uint32_t file = tally_add_numbered(files, sample.label, sample.detail, &sample);
        tally_add(openers, file, blame_site(at->blame, &sample), &sample);
        tally_add(closers, file, blame_peer(at->blame, &sample), &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(files);
    g_autoptr(GPtrArray) opener_parts = tally_grouped(openers),
                         closer_parts = tally_grouped(closers);
    SummaryTable *table = summary_table(at->section, "files", nullptr, FILE_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *file = ranked->pdata[i];
        SummaryRow *row = summary_row(
            table, cell_value_of("Opens", at->event, &file->totals),
            cell_time("held_ns", "Held", file->totals.extra),
            cell_text("result", "Result",
                      file->key.second ? profile_string(at->profile, file->key.second) : "ok"),
            cell_text("name", "Path", section_key_name(at, KEY_STRING, file->key.first)));
        if (!table->summary->in_depth)
            continue;
        section_shares(at, row, "openers", "opened by", opener_parts, file->note, KEY_SITE);
        section_shares(at, row, "closers", "closed by", closer_parts, file->note, KEY_SITE);
    }
}

/* The files with `flag`, by the stack that opened them. Gives how many there are. */
static uint64_t add_leaks(const EventSection *at, SampleFlags flag, const char *key,
                          const char *heading)
{
    g_autoptr(Tally) stacks = tally_new(), paths = tally_new();
    uint64_t leaked = 0;
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        if (!(sample.flags & flag))
            continue;
        leaked += sample.value;
        tally_add(stacks, sample.stack, 0, &sample);
        tally_add(paths, sample.stack, sample.label, &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(stacks), parts = tally_grouped(paths);
    SummaryTable *table = summary_table(at->section, key, nullptr, LEAK_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *stack = ranked->pdata[i];
        SummaryRow *row = summary_row(table, cell_value_of("Files", at->event, &stack->totals),
                                      cell_text("name", heading, culprit(at, stack->key.first)));
        section_shares(at, row, "paths", "path", parts, stack->key.first, KEY_STRING);
        if (table->summary->in_depth)
            summary_stack(row, "stack", "at", at->profile, stack->key.first);
    }
    return leaked;
}

void summarise_file(const EventSection *at)
{
    uint64_t finalized =
        add_leaks(at, SAMPLE_FINALIZED, "left_to_finalizer", "Left to the finalizer, opened by");
    uint64_t open = add_leaks(at, SAMPLE_OPEN, "still_open", "Still open at the end, opened by");
    uint64_t failed = 0;
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        failed += sample.detail ? sample.value : 0;
    }
    section_totals(at, "{} open[s]", nullptr);
    summary_fact(at->section, cell_count("failed", "{} failed", failed));
    summary_fact(at->section, cell_count("closed", "{} closed", at->totals.value - failed - open));
    summary_fact(
        at->section,
        cell_count("finalized", finalized ? "{} of them by the finalizer" : nullptr, finalized));
    summary_fact(at->section, cell_count("open", "{} still open", open));
    add_files(at);
    section_sites(at, "Opening", 0);
}

static void add_line(SummaryRow *row, const char *key, const char *title, const char *text)
{
    Detail *detail = summary_detail(row, key, title);
    detail->is_stack = true;
    summary_detail_add(row, detail, text, 0);
}

static void add_path(const EventSection *at, SummaryTable *table, const TallyRow *access)
{
    Sample sample = section_sample(at, access->note);
    const char *existing = profile_string(at->profile, sample.detail);
    const char *used = culprit(at, sample.stack), *built = culprit(at, sample.peer_stack);
    SummaryRow *row = summary_row(
        table, cell_value_of("Count", at->event, &access->totals),
        cell_text("result", "Result", sample.flags & SAMPLE_REMAPPED ? "remapped" : "failed"),
        cell_text("asked", "Path asked for", profile_string(at->profile, sample.label)),
        cell_text("existing", nullptr, existing), cell_text("used_by", nullptr, used),
        cell_text("built_by", nullptr, built));
    add_line(row, nullptr, "exists as", existing);
    add_line(row, nullptr, "used by", used);
    add_line(row, nullptr, "built by", built);
    if (table->summary->in_depth) {
        summary_stack(row, "stack", "used at", at->profile, sample.stack);
        summary_stack(row, "built_stack", "built at", at->profile,
                      profile_stack_caller(at->profile, sample.peer_stack) ? sample.peer_stack : 0);
    }
}

void summarise_path(const EventSection *at)
{
    g_autoptr(Tally) accesses = tally_new();
    uint64_t remapped = 0;
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        TallyRow *access =
            tally_at(accesses, (TallyKey){sample.label, sample.stack, sample.peer_stack,
                                          sample.flags & SAMPLE_REMAPPED});
        totals_add_sample(&access->totals, &sample);
        access->note = i;
        remapped += sample.flags & SAMPLE_REMAPPED ? sample.value : 0;
    }
    section_totals(at, "{} access[es]", nullptr);
    summary_fact(at->section, cell_count("failed", "{} failed", at->totals.value - remapped));
    summary_fact(at->section, cell_count("remapped", "{} remapped", remapped));
    g_autoptr(GPtrArray) ranked = tally_ranked(accesses);
    SummaryTable *table = summary_table(at->section, "paths", nullptr, PATH_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++)
        add_path(at, table, ranked->pdata[i]);
}
