/* Contended monitors, and the orders of locking that could deadlock. */
#include "reports/summary/event_section.h"

enum {
    LOCK_ROWS = 3,
    INVERSION_ROWS = 2,
};

static void add_wait_row(const EventSection *at, SummaryTable *table, const TallyRow *wait,
                         const GPtrArray *owners, const GPtrArray *holders)
{
    SummaryRow *row = summary_row(
        table, cell_value_of("Waited", at->event, &wait->totals),
        cell_count_of("Waits", &wait->totals),
        cell_time("longest_ns", "Longest", wait->totals.longest),
        cell_count("estimated_from", nullptr, wait->totals.estimates),
        cell_text("label", "Lock", section_key_name(at, KEY_STRING, wait->key.first)),
        cell_text("name", "Wanted by", section_key_name(at, KEY_SITE, wait->key.second)));
    section_shares(at, row, "owners", "held by", owners, wait->note, KEY_THREAD);
    section_shares(at, row, "holders", "held in", holders, wait->note, KEY_SITE);
}

static void add_waits(const EventSection *at)
{
    g_autoptr(Tally) waits = tally_new(), owners = tally_new(), holders = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        uint32_t wait =
            tally_add_numbered(waits, sample.label, blame_site(at->blame, &sample), &sample);
        tally_add(owners, wait, sample.peer_thread, &sample);
        tally_add(holders, wait, blame_peer(at->blame, &sample), &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(waits);
    g_autoptr(GPtrArray) owner_parts = tally_grouped(owners), holder_parts = tally_grouped(holders);
    SummaryTable *table = summary_table(at->section, "waits", nullptr, LOCK_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++)
        add_wait_row(at, table, ranked->pdata[i], owner_parts, holder_parts);
}

/* By stack, label, peer's stack and detail. The note is one of the samples' index. */
static Tally *tally_pairs(const EventSection *at)
{
    Tally *pairs = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        TallyRow *pair = tally_at(
            pairs, (TallyKey){sample.stack, sample.label, sample.peer_stack, sample.detail});
        totals_add_sample(&pair->totals, &sample);
        pair->note = i;
    }
    return pairs;
}

static void add_wait_stacks(const EventSection *at)
{
    SummaryTable *table = summary_stack_table(at->section, "stacks", "Waiters and holders", 0);
    if (!table->limit)
        return;
    g_autoptr(Tally) pairs = tally_pairs(at);
    g_autoptr(GPtrArray) ranked = tally_ranked(pairs);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *pair = ranked->pdata[i];
        SummaryRow *row = section_row(at, table, &pair->totals, "Lock",
                                      section_key_name(at, KEY_STRING, pair->key.second));
        summary_stack(row, "stack", "waiter", at->profile, pair->key.first);
        summary_stack(row, "holder_stack", "holder", at->profile, pair->key.third);
    }
}

void summarise_lock(const EventSection *at)
{
    section_totals(at, "{} waited", "{} wait[s]");
    summary_fact(at->section, cell_time("longest_ns", "longest {}", at->totals.longest));
    add_waits(at);
    if (at->section->summary->in_depth) {
        section_labels(at, 0);
        summary_note(at->section,
                     "Inverted lock orders are looked for only in waits that happened. Those among "
                     "locks that were never contended, and locks other than monitors, go unseen.");
    }
    add_wait_stacks(at);
}

void summarise_inversion(const EventSection *at)
{
    g_autoptr(Tally) pairs = tally_pairs(at);
    g_autoptr(GPtrArray) ranked = tally_ranked(pairs);
    section_totals(at, "{} found", nullptr);
    summary_note(at->section,
                 "Two threads took the same locks in opposite orders, which can deadlock.");
    SummaryTable *table = summary_stack_table(at->section, "pairs", nullptr, INVERSION_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        Sample sample = section_sample(at, ((TallyRow *)ranked->pdata[i])->note);
        SummaryRow *row = summary_row(
            table, cell_text("held", "Held", section_key_name(at, KEY_STRING, sample.detail)),
            cell_text("wanted", "Wanted", section_key_name(at, KEY_STRING, sample.label)),
            cell_text("thread", "By", section_key_name(at, KEY_THREAD, sample.thread)),
            cell_text("reverse_thread", "Reversed by",
                      section_key_name(at, KEY_THREAD, sample.peer_thread)));
        summary_stack(row, "stack", "at", at->profile, sample.stack);
        summary_stack(row, "reverse_stack", "reversed at", at->profile, sample.peer_stack);
    }
}
