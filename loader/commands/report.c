/* `mprof-bpf report`: shows one recording, or several merged. */
#include "loader/report_request.h"
#include "reports/recording.h"

#include <sys/stat.h>

static bool is_later(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

static bool find_newest_recording(char **newest, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, error);
    if (!folder)
        return false;
    struct timespec latest = {};
    for (const char *name; (name = g_dir_read_name(folder));) {
        struct stat status;
        if (!g_str_has_suffix(name, ".mprof") || stat(name, &status) != 0 ||
            !S_ISREG(status.st_mode) || (*newest && !is_later(&status.st_mtim, &latest)))
            continue;
        latest = status.st_mtim;
        g_free(*newest);
        *newest = g_strdup(name);
    }
    if (!*newest)
        return loader_fail(error, "there is no *.mprof in this folder; name a recording, or make "
                                  "one with `mprof-bpf record`");
    command_notice("reading %s", *newest);
    return true;
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    g_auto(ReportRequest) request = {};
    g_autofree char *newest = nullptr;
    g_autoptr(Profile) profile = profile_new();
    Report report;
    bool done =
        report_request_parse(&request, command, false, &argc, &argv, error) &&
        (argc > 1 || find_newest_recording(&newest, error)) &&
        recording_read_merged(profile, newest ? (char *[]){newest, nullptr} : argv + 1, error) &&
        report_prepare(&report, profile, &request.options, error) &&
        (!request.format->one_event || report_choose_event(&report, error)) &&
        report_request_write(&request, nullptr, &report, error);
    return done ? STATUS_OK : STATUS_FAILURE;
}

COMMAND(report, .name = "report", .arguments = "[FILE...]",
        .summary = "Show a recording: the newest in this folder, or those named, merged",
        .examples = "  mprof-bpf report\n"
                    "  mprof-bpf report app.mprof -e alloc --by assembly\n"
                    "  mprof-bpf report --from 12 --to 12.5 --thread Main\n"
                    "  mprof-bpf report --folded | flamegraph.pl > cpu.svg\n"
                    "  mprof-bpf report web1.mprof web2.mprof -o both.html\n",
        .run = run);
