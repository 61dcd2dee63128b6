#include "reports/summary/event_section.h"

enum {
    BRIEF_SHARES = 2,
    DEEP_SHARES = 4,
    LEAST_SHARE_PERCENT = 5,
    /* A method that hands this much to one callee says nothing that the callee does not. */
    PASSED_ON_PERCENT = 90,
};

void section_totals(const EventSection *at, const char *value_phrase, const char *count_phrase)
{
    summary_fact(at->section, cell_value_of(value_phrase, at->event, &at->totals));
    if (count_phrase)
        summary_fact(at->section, cell_count_of(count_phrase, &at->totals));
}

static const char *capitalised(const EventSection *at, const char *word)
{
    return summary_printf(at->section->summary, "%c%s", g_ascii_toupper(*word), word + 1);
}

const char *section_site_title(const EventSection *at)
{
    return capitalised(at, grouping_name(at->report->options.by));
}

const char *section_key_name(const EventSection *at, KeyKind kind, uint32_t id)
{
    if (kind == KEY_SITE)
        return grouping_frame_name(at->names, id);
    if (kind == KEY_STRING)
        return id ? profile_string(at->profile, id) : "[unknown]";
    g_autofree char *name = grouping_thread_name(at->profile, id);
    return summary_printf(at->section->summary, "%s", name);
}

void section_shares(const EventSection *at, SummaryRow *row, const char *key, const char *title,
                    const GPtrArray *parts, uint32_t first, KeyKind kind)
{
    size_t count, most = at->section->summary->in_depth ? DEEP_SHARES : BRIEF_SHARES;
    TallyRow **rows = tally_group(parts, first, &count);
    double whole = 0;
    for (size_t i = 0; i < count; i++)
        whole += rows[i]->totals.value;
    Detail *detail = summary_detail(row, key, title);
    for (size_t i = 0; i < count && whole && detail->items->len < most; i++) {
        double percent = 100 * (rows[i]->totals.value / whole);
        if (rows[i]->key.second && (percent >= LEAST_SHARE_PERCENT || !i))
            summary_detail_add(row, detail, section_key_name(at, kind, rows[i]->key.second),
                               percent);
    }
}

SummaryRow *section_row(const EventSection *at, SummaryTable *table, const Totals *totals,
                        const char *name_title, const char *name)
{
    const EventType *type = event_type(at->event);
    bool show_basis = at->totals.estimates && table->summary->in_depth;
    return summary_row(
        table, cell_value_of(capitalised(at, type->value_noun), at->event, totals),
        cell_percent("percent", "Share", totals->value, at->totals.value),
        cell_count_of(type->count_noun ? capitalised(at, type->count_noun) : nullptr, totals),
        cell_count("estimated_from", show_basis ? "Samples" : nullptr, totals->estimates),
        cell_text("name", name_title, name));
}

void section_labels(const EventSection *at, size_t brief_rows)
{
    bool in_depth = at->section->summary->in_depth;
    g_autoptr(Tally) labels = tally_new(), sites = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        tally_add(labels, sample.label, 0, &sample);
        if (in_depth)
            tally_add(sites, sample.label, blame_site(at->blame, &sample), &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(labels), parts = tally_grouped(sites);
    SummaryTable *table = summary_table(at->section, "labels", nullptr, brief_rows);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *label = ranked->pdata[i];
        SummaryRow *row = section_row(at, table, &label->totals, event_type(at->event)->label_noun,
                                      section_key_name(at, KEY_STRING, label->key.first));
        section_shares(at, row, "sites", "in", parts, label->key.first, KEY_SITE);
    }
}

void section_sites(const EventSection *at, const char *title, size_t brief_rows)
{
    g_auto(Sites) sites = blame_sites(at->blame, at->event);
    g_autoptr(GPtrArray) ranked = tally_ranked(sites.sites);
    g_autoptr(GPtrArray) labels = tally_grouped(sites.labels),
                         callers = tally_grouped(sites.callers);
    SummaryTable *table = summary_table(at->section, "sites", nullptr, brief_rows);
    const char *heading =
        summary_printf(table->summary, "%s %s", title, grouping_name(at->report->options.by));
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *site = ranked->pdata[i];
        SummaryRow *row = section_row(at, table, &site->totals, heading,
                                      section_key_name(at, KEY_SITE, site->key.first));
        if (table->summary->in_depth)
            section_shares(at, row, "labels", "of", labels, site->key.first, KEY_STRING);
        if (table->summary->in_depth || at->event == EVENT_CALLS)
            section_shares(at, row, "callers", "from", callers, site->key.first, KEY_SITE);
    }
}

void section_stacks(const EventSection *at, SummaryTable *table, bool (*wanted)(const Sample *))
{
    g_autoptr(Tally) stacks = tally_new();
    for (size_t i = 0; table->limit && i < at->count; i++) {
        Sample sample = section_sample(at, i);
        if (sample.stack && (!wanted || wanted(&sample)))
            tally_add(stacks, sample.stack, sample.label, &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(stacks);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *stack = ranked->pdata[i];
        SummaryRow *row =
            section_row(at, table, &stack->totals, event_type(at->event)->label_noun ?: "",
                        profile_string(at->profile, stack->key.second));
        summary_stack(row, "stack", "at", at->profile, stack->key.first);
    }
}

static bool *find_passers(const EventSection *at, const CallTreeSums *sums)
{
    bool *passes_on = g_new0(bool, profile_frame_count(at->names) + 1);
    for (size_t i = 0; i < tally_count(sums->calls); i++) {
        const TallyRow *call = tally_row(sums->calls, i);
        double total = tally_find(sums->total, (TallyKey){.first = call->key.second})->totals.value;
        if (profile_frame(at->names, call->key.first)->kind == FRAME_MANAGED &&
            call->totals.value >= total * PASSED_ON_PERCENT / 100)
            passes_on[call->key.second] = true;
    }
    return passes_on;
}

void section_inclusive(const EventSection *at, const CallTreeSums *sums, uint64_t whole,
                       size_t brief_rows)
{
    const Summary *summary = at->section->summary;
    bool prune = !summary->in_depth && at->report->options.by <= BY_LINE;
    g_autofree bool *passes_on = find_passers(at, sums);
    g_autoptr(GPtrArray) ranked = tally_ranked(sums->total), callers = tally_grouped(sums->calls);
    size_t kept = 0;
    for (size_t i = 0; i < ranked->len; i++) {
        FrameId frame = ((TallyRow *)ranked->pdata[i])->key.first;
        if (profile_frame(at->names, frame)->kind == FRAME_MANAGED && !(prune && passes_on[frame]))
            ranked->pdata[kept++] = ranked->pdata[i];
    }
    SummaryTable *table = summary_table(at->section, "total", nullptr, brief_rows);
    const char *heading =
        summary_printf(table->summary, "%s, with all it calls", section_site_title(at));
    for (size_t i = 0; i < summary_take(table, kept); i++) {
        const TallyRow *total = ranked->pdata[i];
        uint64_t self = tally_find(sums->self, total->key)->totals.value;
        Unit unit = event_type(at->event)->unit;
        SummaryRow *row = summary_row(
            table, cell_percent("total_percent", "Total", total->totals.value, whole),
            cell_percent("self_percent", "Self", self, whole),
            cell_amount("total", nullptr, unit, total->totals.value),
            cell_amount("self", nullptr, unit, self),
            cell_text("name", heading, section_key_name(at, KEY_SITE, total->key.first)));
        if (summary->in_depth)
            section_shares(at, row, "callers", "from", callers, total->key.first, KEY_SITE);
    }
}
