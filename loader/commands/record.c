/* `mprof-bpf record`, and `mprof-bpf --pid`, which also prints the summary. */
#include "loader/command.h"
#include "loader/launch.h"
#include "loader/progress.h"
#include "loader/recording_output.h"
#include "loader/report_request.h"
#include "loader/session_options.h"
#include "loader/signal_watch.h"
#include "symres/descriptor.h"

#include <string.h>
#include <sys/pidfd.h>

/* A little under a second, so that no more than the last second is lost if we are killed. */
#define FLUSH_INTERVAL (950 * NS_PER_MS)
/* How long a launched program that was told to stop is still recorded. */
#define SHUTDOWN_GRACE (2 * NS_PER_SECOND)

typedef struct {
    SessionArguments session;
    char *duration, *output, *user;
    gboolean quiet;
} Arguments;

typedef struct {
    const Arguments *arguments;
    uint64_t duration; /* or 0 */
    SignalWatch signals;
    Session *session;
    Launch *launch; /* NULL when attached */
    RecordingOutput *output;
    Descriptor target; /* readable once it has ended */
} Recording;

static void arguments_clear(Arguments *arguments)
{
    session_arguments_clear(&arguments->session);
    g_free(arguments->duration);
    g_free(arguments->output);
    g_free(arguments->user);
}

static void recording_clear(Recording *recording)
{
    g_clear_pointer(&recording->output, recording_output_free);
    g_clear_pointer(&recording->session, session_free);
    g_clear_pointer(&recording->launch, launch_free);
    if (recording->target >= 0)
        close(recording->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

/* Cuts argv at `--`, and gives the command after it, or NULL. */
static const char *const *split_command(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (!strcmp(argv[i], "--")) {
            *argc = i;
            argv[i] = NULL;
            return argv[i + 1] ? (const char *const *)argv + i + 1 : NULL;
        }
    }
    return NULL;
}

static bool parse(const Command *command, int argc, char **argv, Arguments *arguments,
                  SessionOptions *options, uint64_t *duration, GError **error)
{
    const GOptionEntry own[] = {
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &arguments->duration,
         "Stop after this long: 30, 0.5, 30s, 2m", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output,
         "The file to write (APP-DATE-TIME.mprof)", "FILE"},
        {"user", 0, 0, G_OPTION_ARG_STRING, &arguments->user,
         "Run the command as this user, not the invoking one", "USER"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &arguments->quiet, "No progress or status", NULL},
        {0},
    };
    const char *const *program = split_command(&argc, argv);
    g_autofree GOptionEntry *entries = session_arguments_entries(&arguments->session, own);
    if (!command_parse(command, entries, G_MAXINT, &argc, &argv, error) ||
        !session_arguments_check(&arguments->session, options, error))
        return false;
    if (argc > 1)
        return usage_fail(error, "unexpected argument '%s': put -- before a command to run",
                          argv[1]);
    if (!program == !arguments->session.pid)
        return usage_fail(error, "give either --pid PID or -- COMMAND");
    if (arguments->user && !program)
        return usage_fail(error, "--user is for a command that is launched");
    options->command = program;
    if (!arguments->duration)
        return true;
    return command_parse_duration("--duration", arguments->duration, duration, error) &&
           (*duration || usage_fail(error, "--duration must be more than 0"));
}

static bool attach(Recording *recording, GError **error)
{
    const Arguments *arguments = recording->arguments;
    recording->target = pidfd_open(arguments->session.pid, 0);
    const Process *process = session_attach(recording->session, arguments->session.pid,
                                            arguments->session.any_runtime, error);
    return process &&
           (recording->output = recording_output_new(arguments->output, process->name, error));
}

static bool launch(Recording *recording, GError **error)
{
    const Recorder *recorder = session_recorder(recording->session);
    g_autofree char *name = application_name(recorder->command);
    if (!(recording->output = recording_output_new(recording->arguments->output, name, error)))
        return false;
    recording->launch =
        launch_new(recorder->command, recorder->environment, recording->arguments->user,
                   &recording->signals.original_mask, error);
    if (!recording->launch)
        return false;
    recording->target = pidfd_open(launch_pid(recording->launch), 0);
    session_expect_exec(recording->session, launch_pid(recording->launch));
    return launch_release(recording->launch, error);
}

static bool has_ended(const Recording *recording)
{
    return g_poll(&(GPollFD){.fd = recording->target, .events = G_IO_IN}, 1, 0) > 0;
}

static bool record(Recording *recording, GError **error)
{
    Session *session = recording->session;
    const Journal *journal = &session_recorder(session)->journal;
    const int fds[] = {recording->target, recording->signals.fd};
    pid_t child = recording->launch ? launch_pid(recording->launch) : 0;
    /* A launched program has the terminal to itself. */
    bool show_progress = !recording->arguments->quiet && !child;
    uint64_t end = recording->duration ? journal->start + recording->duration : NEVER;
    uint64_t next_flush = clock_now();
    bool written = true;
    while (written && clock_now() < end) {
        if (show_progress)
            progress_show(journal->profile, recording->duration);
        if (session_run(session, MIN(end, next_flush), fds, G_N_ELEMENTS(fds))) {
            if (has_ended(recording))
                break;
            if (signal_watch_read(&recording->signals, child))
                end = MIN(end, clock_now() + (child ? SHUTDOWN_GRACE : 0));
        } else if (next_flush < end) {
            next_flush = clock_now() + FLUSH_INTERVAL;
            written = recording_output_flush(recording->output, session, error);
        }
    }
    if (show_progress)
        progress_clear();
    return written && recording_output_finish(recording->output, session, error);
}

/* Stays as the program's parent, passing signals on, for as long as it outlives the recording. */
static int await_program(Recording *recording)
{
    GPollFD fds[] = {{.fd = recording->target, .events = G_IO_IN},
                     {.fd = recording->signals.fd, .events = G_IO_IN}};
    while (g_poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[0].revents)
        signal_watch_read(&recording->signals, launch_pid(recording->launch));
    return launch_wait(recording->launch);
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    bool summarise = strcmp(argv[0], command->name) != 0;
    g_auto(Arguments) arguments = {0};
    g_auto(Recording) recording = {.arguments = &arguments, .target = -1};
    SessionOptions options;
    if (!parse(command, argc, argv, &arguments, &options, &recording.duration, error))
        return STATUS_USAGE;
    signal_watch_begin(&recording.signals, options.command);
    if (!(recording.session = session_new(&options, error)) ||
        !(options.command ? launch : attach)(&recording, error))
        return STATUS_FAILURE;

    g_autoptr(GError) failure = NULL;
    bool recorded = record(&recording, &failure);
    g_clear_pointer(&recording.session, session_free);
    const char *path = recorded ? recording_output_path(recording.output) : NULL;
    if (!recorded)
        command_notice("%s", failure->message);
    else if (!arguments.quiet)
        command_notice("wrote %s; `mprof-bpf report` shows it", path);

    int wait_status = recording.launch ? await_program(&recording) : 0;
    if (recorded && summarise && !report_request_summarise(path, error))
        return STATUS_FAILURE;
    return wait_status ? launch_imitate_end(wait_status) : !recorded;
}

COMMAND(record, .name = "record", .arguments = "(--pid PID | -- COMMAND...)",
        .summary = "Record a running process, or launch a command and record it",
        .examples = "  sudo mprof-bpf record --pid 1234 --duration 30\n"
                    "  sudo mprof-bpf record -- mono app.exe\n"
                    "  sudo mprof-bpf record -e cpu,wall -F 999 -o slow.mprof --pid 1234\n",
        .run = run);
