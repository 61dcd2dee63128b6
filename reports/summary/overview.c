#include "reports/summary/overview.h"

#include "reports/blame.h"

enum {
    PROCESS_ROWS = 8,
    LOSS_ROWS = 8,
};

static void add_text_fact(SummarySection *section, const Profile *profile, const char *key,
                          const char *phrase, StringId text)
{
    summary_fact(section, cell_text(key, text ? phrase : nullptr, profile_string(profile, text)));
}

static void add_start(SummarySection *section, int64_t unix_ns)
{
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(unix_ns / 1000000000);
    g_autofree char *text = g_date_time_format_iso8601(start);
    summary_fact(section, cell_text("start", unix_ns ? "began {}" : nullptr, text));
}

/* Each process's CPU samples as its value, its bytes as `extra`, and its CPU by site. */
static void tally_processes(const Report *report, const Blame *blame, Tally *processes,
                            Tally *sites)
{
    const Profile *profile = report->profile;
    for (ProcessId id = 1; id <= profile_process_count(profile); id++)
        tally_at(processes, (TallyKey){.first = id});
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_CPU); i++) {
        Sample sample = profile_sample(profile, EVENT_CPU, i);
        ProcessId id = profile_thread(profile, sample.thread)->process;
        tally_at(processes, (TallyKey){.first = id})->totals.value += sample.value;
        tally_add(sites, id, blame_site(blame, &sample), &sample);
    }
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_ALLOC); i++) {
        Sample sample = profile_sample(profile, EVENT_ALLOC, i);
        ProcessId id = profile_thread(profile, sample.thread)->process;
        tally_at(processes, (TallyKey){.first = id})->totals.extra += sample.value;
    }
}

static void add_processes(SummarySection *section, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(Profile) names = profile_new();
    g_autoptr(Blame) blame = blame_new(names, report, BLAME_MANAGED);
    g_autoptr(Tally) processes = tally_new(), sites = tally_new();
    tally_processes(report, blame, processes, sites);
    g_autoptr(GPtrArray) ranked = tally_ranked(processes), parts = tally_grouped(sites);
    SummaryTable *table = summary_table(section, "processes", nullptr, PROCESS_ROWS);
    bool cpu = report_shows(report, EVENT_CPU), alloc = report_shows(report, EVENT_ALLOC);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *row = ranked->pdata[i];
        const ProfileProcess *process = profile_process(profile, row->key.first);
        g_autofree char *name = grouping_process_name(profile, row->key.first);
        size_t count;
        TallyRow **hottest = tally_group(parts, row->key.first, &count);
        summary_row(table, cell_count("samples", cpu ? "CPU samples" : nullptr, row->totals.value),
                    cell_bytes("allocated_bytes", alloc ? "Allocated" : nullptr, row->totals.extra),
                    cell_count("pid", nullptr, process->pid), cell_text("name", "Process", name),
                    cell_text("command", nullptr, profile_string(profile, process->command_line)),
                    cell_text("hottest", cpu ? "Hottest" : nullptr,
                              count ? grouping_frame_name(names, hottest[0]->key.second) : ""));
    }
}

void summarise_recording(SummarySection *section, const Report *report)
{
    const Profile *profile = report->profile;
    const ProfileInfo *info = profile_get_info(profile);
    uint32_t processes = profile_process_count(profile);
    const ProfileProcess *first = profile_process(profile, MIN(processes, 1));
    add_text_fact(section, profile, "application", "{}", first->name);
    summary_fact(section, cell_id("pid", processes == 1 ? "pid {}" : nullptr, first->pid));

    summary_fact(section,
                 cell_count("process_count", processes > 1 ? "{} processes" : nullptr, processes));
    summary_fact(section,
                 cell_time("duration_ns", report->duration ? "{}" : nullptr, report->duration));
    summary_fact(section, cell_time("from_ns", report->from ? "from {}" : nullptr, report->from));
    summary_fact(section,
                 cell_count("frequency", report_shows(report, EVENT_CPU) ? "{} Hz" : nullptr,
                            info->frequency));
    add_text_fact(section, profile, "runtime", "Mono {}", first->runtime_version);
    add_text_fact(section, profile, "collector", "{}", first->collector);
    add_text_fact(section, profile, "host", "on {}", info->host);
    add_start(section, info->start_unix_ns);
    add_text_fact(section, profile, "kernel", nullptr, info->kernel);
    add_text_fact(section, profile, "command", nullptr, first->command_line);
    add_text_fact(section, profile, "profiler_version", nullptr, info->profiler_version);
    size_t count;
    const StringId *notices = profile_notices(profile, &count);
    for (size_t i = 0; i < count; i++)
        summary_note(section, profile_string(profile, notices[i]));
    if (report->filtered)
        summary_note(section,
                     "Filters apply: the figures and shares are of what they let through.");
    if (processes > 1) {
        add_processes(section, report);
        if (!report->options.process)
            summary_note(section, "The tables add up all processes; --process shows one.");
    }
}

static void add_losses(SummarySection *section, const Report *report, uint64_t *lost)
{
    size_t count;
    const ProfileLoss *losses = profile_losses(report->profile, &count);
    g_autoptr(Tally) reasons = tally_new();
    for (size_t i = 0; i < count; i++) {
        if (!report_shows(report, losses[i].event))
            continue;
        lost[losses[i].event] += losses[i].count;
        tally_add(reasons, losses[i].event, losses[i].reason, &(Sample){.value = losses[i].count});
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(reasons);
    SummaryTable *table = summary_table(section, "losses", nullptr, LOSS_ROWS);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *reason = ranked->pdata[i];
        summary_row(
            table, cell_count("lost", "Lost", reason->totals.value),
            cell_text("event", "Event", event_name(reason->key.first)),
            cell_text("reason", "Reason", profile_string(report->profile, reason->key.second)));
    }
}

void summarise_accounting(SummarySection *section, const Report *report)
{
    const ProfileInfo *info = profile_get_info(report->profile);
    SummaryTable *table = summary_table(section, "events", nullptr, EVENT_KINDS);
    uint64_t lost[EVENT_KINDS] = {}, all_taken = 0, all_reported = 0, all_lost = 0;
    add_losses(section, report, lost);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        if (!report_shows(report, event))
            continue;
        /* A source that makes its samples in user space, and so can lose none, may not count. */
        uint64_t taken = info->taken[event] ?: report->reported[event] + lost[event];
        all_taken += taken;
        all_reported += report->reported[event];
        all_lost += lost[event];
        if (lost[event] || taken != report->reported[event] || table->summary->in_depth)
            summary_row(table, cell_count("taken", "Taken", taken),
                        cell_count("reported", "Reported", report->reported[event]),
                        cell_count("lost", "Lost", lost[event]),
                        cell_text("event", "Event", event_name(event)));
    }
    summary_fact(section, cell_count("taken", "{} observation[s] taken", all_taken));
    summary_fact(section, cell_count("reported", "{} reported", all_reported));
    summary_fact(section, cell_count("lost", "{} lost", all_lost));
    summary_fact(section, cell_time("cpu_ns", info->profiler_cpu_ns ? "used {} of CPU" : nullptr,
                                    info->profiler_cpu_ns));
    summary_fact(section, cell_time("bpf_ns", info->profiler_bpf_ns ? "{} in BPF" : nullptr,
                                    info->profiler_bpf_ns));
    summary_fact(section,
                 cell_bytes("memory_bytes", info->profiler_memory_bytes ? "{} of memory" : nullptr,
                            info->profiler_memory_bytes));
}
