/* Where each thread's elapsed time went. Threads that wait for work are counted apart. */
#include "reports/summary/event_section.h"

#include <string.h>

enum {
    REASON_ROWS = 5,
    SITE_ROWS = 5,
    THREAD_ROWS = 5,
};

typedef enum {
    STATE_RUNNING,
    STATE_QUEUED,
    STATE_BLOCKED,
    STATE_IDLE,
    STATES,
} State;

static bool is_at_work(const Sample *sample)
{
    return !(sample->flags & SAMPLE_IDLE);
}

static State state_of(const EventSection *at, const Sample *sample)
{
    if (!is_at_work(sample))
        return STATE_IDLE;
    const char *reason = profile_string(at->profile, sample->label);
    if (!strcmp(reason, WALL_RUNNING))
        return STATE_RUNNING;
    return strcmp(reason, WALL_QUEUED) ? STATE_BLOCKED : STATE_QUEUED;
}

static uint64_t time_in(const Tally *states, ThreadId thread, State state)
{
    return tally_find(states, (TallyKey){thread, .second = state})->totals.value;
}

/* Threads are ranked by their time at work, so that an idle pool does not fill the table. */
static void add_threads(const EventSection *at, const Tally *states)
{
    g_autoptr(Tally) threads = tally_new(), reasons = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        sample.value = is_at_work(&sample) ? sample.value : 0;
        tally_add(threads, sample.thread, 0, &sample);
        if (state_of(at, &sample) == STATE_BLOCKED)
            tally_add(reasons, sample.thread, sample.label, &sample);
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(threads), parts = tally_grouped(reasons);
    SummaryTable *table = summary_table(at->section, "threads", nullptr, THREAD_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *thread = ranked->pdata[i];
        ThreadId id = thread->key.first;
        uint64_t idle = time_in(states, id, STATE_IDLE);
        SummaryRow *row =
            summary_row(table, cell_time("value", "Elapsed", thread->totals.value + idle),
                        cell_time("running_ns", "Running", time_in(states, id, STATE_RUNNING)),
                        cell_time("queued_ns", "Queued", time_in(states, id, STATE_QUEUED)),
                        cell_time("blocked_ns", "Blocked", time_in(states, id, STATE_BLOCKED)),
                        cell_time("idle_ns", "Idle", idle),
                        cell_count("tid", nullptr, profile_thread(at->profile, id)->tid),
                        cell_text("name", "Thread", section_key_name(at, KEY_THREAD, id)));
        if (table->summary->in_depth)
            section_shares(at, row, "reasons", "blocked on", parts, id, KEY_STRING);
    }
}

static void add_work(const EventSection *at)
{
    g_autoptr(Tally) reasons = tally_new(), sites = tally_new(), site_reasons = tally_new();
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        if (!is_at_work(&sample))
            continue;
        FrameId site = blame_site(at->blame, &sample);
        tally_add(reasons, sample.label, 0, &sample);
        tally_add(sites, site, 0, &sample);
        tally_add(site_reasons, site, sample.label, &sample);
    }
    g_autoptr(GPtrArray) ranked_reasons = tally_ranked(reasons), ranked_sites = tally_ranked(sites);
    g_autoptr(GPtrArray) parts = tally_grouped(site_reasons);
    SummaryTable *table = summary_table(at->section, "reasons", nullptr, REASON_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked_reasons->len); i++) {
        const TallyRow *reason = ranked_reasons->pdata[i];
        section_row(at, table, &reason->totals, "Reason, idle time aside",
                    section_key_name(at, KEY_STRING, reason->key.first));
    }
    table = summary_table(at->section, "sites", nullptr, SITE_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked_sites->len); i++) {
        const TallyRow *site = ranked_sites->pdata[i];
        SummaryRow *row = section_row(at, table, &site->totals, section_site_title(at),
                                      section_key_name(at, KEY_SITE, site->key.first));
        section_shares(at, row, "reasons", "as", parts, site->key.first, KEY_STRING);
    }
}

void summarise_wall(const EventSection *at)
{
    g_autoptr(Tally) states = tally_new();
    uint64_t times[STATES] = {};
    for (size_t i = 0; i < at->count; i++) {
        Sample sample = section_sample(at, i);
        State state = state_of(at, &sample);
        tally_add(states, sample.thread, state, &sample);
        times[state] += sample.value;
    }
    section_totals(at, "{} over all threads", nullptr);
    summary_fact(at->section, cell_time("running_ns", "{} running", times[STATE_RUNNING]));
    summary_fact(at->section, cell_time("queued_ns", "{} queued for a CPU", times[STATE_QUEUED]));
    summary_fact(at->section, cell_time("blocked_ns", "{} blocked", times[STATE_BLOCKED]));
    summary_fact(at->section, cell_time("idle_ns", "{} idle", times[STATE_IDLE]));
    EventSection work = *at;
    work.totals.value -= times[STATE_IDLE];
    add_work(&work);
    add_threads(at, states);
    if (at->section->summary->in_depth) {
        CallTreeShape shape = {at->report->options.by, .without_idle = true};
        g_autoptr(CallTree) tree = call_tree_new(at->names, at->profile, at->event, shape);
        g_auto(CallTreeSums) sums = call_tree_sums(tree);
        section_inclusive(at, &sums, work.totals.value, 0);
    }
    section_stacks(&work, summary_stack_table(at->section, "stacks", "Longest stacks", 0),
                   is_at_work);
}
