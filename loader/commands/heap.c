/* `mprof-bpf heap`: saves and shows a snapshot of a process's live objects and what holds them. */
#include "loader/heap/snapshot.h"
#include "loader/output_file.h"
#include "loader/report_request.h"
#include "reports/recording.h"

static bool save(Profile *profile, OutputFile *file, GError **error)
{
    g_autoptr(RecordingWriter) writer =
        recording_writer_new(output_file_fd(file), output_file_path(file));
    return recording_writer_finish(writer, profile, error) && output_file_keep(file, error);
}

static bool take(pid_t pid, const char *output, bool objects, bool quiet, GError **error)
{
    g_autoptr(AddressSpace) space = address_space_open(pid, error);
    if (!space || !address_space_runtime(space, error))
        return false;
    /* The file comes first, so that the process is never paused for nothing. */
    g_autoptr(OutputFile) file =
        output ? output_file_create(output, error)
               : output_file_create_default(".", address_space_application(space), "mprof", error);
    g_autoptr(Profile) profile = profile_new();
    if (!file || !snapshot_take(space, objects, profile, error) || !save(profile, file, error))
        return false;
    if (quiet)
        return true;
    command_notice("wrote %s", output_file_path(file));
    return report_request_summarise(output_file_path(file), error);
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    int pid = 0;
    g_autofree char *output = nullptr;
    gboolean memory_only = false, quiet = false;
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &pid, "The process", "PID"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Default: APP-DATE-TIME.mprof", "FILE"},
        {"memory-only", 0, 0, G_OPTION_ARG_NONE, &memory_only,
         "Only split the process's memory, without pausing it", nullptr},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Save the snapshot and print nothing",
         nullptr},
        {},
    };
    bool done = command_parse(command, options, 0, &argc, &argv, error) &&
                (pid > 0 || usage_fail(error, "name the process with --pid PID")) &&
                take(pid, output, !memory_only, quiet, error);
    return done ? STATUS_OK : STATUS_FAILURE;
}

COMMAND(heap, .name = "heap", .arguments = "--pid PID [-o FILE]",
        .summary = "Show live objects and what holds them; pauses the process briefly",
        .examples = "  sudo mprof-bpf heap --pid 1234 -o before.mprof\n"
                    "  mprof-bpf diff before.mprof after.mprof\n"
                    "  mprof-bpf report after.mprof --holders Session\n",
        .run = run);
