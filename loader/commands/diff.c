/* `mprof-bpf diff`: shows what changed from one recording to another. */
#include "loader/report_request.h"
#include "reports/recording.h"

static bool prepare(Report *report, Profile *profile, const char *path,
                    const ReportOptions *options, GError **error)
{
    if (!recording_read(profile, path, error))
        return false;
    if (report_prepare(report, profile, options, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

static bool keep_shared_events(Report *before, Report *after, const Format *format, GError **error)
{
    g_autofree char *old_events = event_list(before->events);
    g_autofree char *new_events = event_list(after->events);
    before->events = after->events = before->events & after->events;
    if (!after->events)
        return loader_fail(error, "the recordings share no event: one has %s, and the other %s",
                           old_events, new_events);
    return !format->one_event ||
           (report_choose_event(before, error) && report_choose_event(after, error));
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    g_auto(ReportRequest) request = {};
    g_autoptr(Profile) old_profile = profile_new(), new_profile = profile_new();
    Report before, after;
    bool done = report_request_parse(&request, command, true, &argc, &argv, error) &&
                (argc == 3 || usage_fail(error, "name two recordings, the older first")) &&
                prepare(&before, old_profile, argv[1], &request.options, error) &&
                prepare(&after, new_profile, argv[2], &request.options, error) &&
                keep_shared_events(&before, &after, request.format, error) &&
                report_request_write(&request, &before, &after, error);
    return done ? STATUS_OK : STATUS_FAILURE;
}

COMMAND(diff, .name = "diff", .arguments = "OLD NEW",
        .summary = "Show what changed between two recordings or heap snapshots",
        .examples =
            "  mprof-bpf diff before.mprof after.mprof\n"
            "  mprof-bpf diff before.mprof after.mprof -e alloc --absolute\n"
            "  mprof-bpf diff before.mprof after.mprof --folded | flamegraph.pl > diff.svg\n",
        .run = run);
