/* `mprof-bpf record`, and `mprof-bpf --pid`, which also prints the summary. */
#include "loader/launch.h"
#include "loader/name_watch.h"
#include "loader/progress.h"
#include "loader/record_request.h"
#include "loader/recording_output.h"
#include "loader/report_request.h"
#include "loader/signal_watch.h"
#include "symres/descriptor.h"

#include <string.h>
#include <sys/pidfd.h>

/* How long a launched program that was told to stop is still recorded. */
#define SHUTDOWN_GRACE (2 * NS_PER_SECOND)

typedef struct {
    RecordRequest request;
    SignalWatch signals;
    Session *session;
    Launch *launch; /* nullptr when attached */
    RecordingOutput *output;
    Descriptor target; /* readable once it has ended; -1 with --name */
} Recording;

static void recording_clear(Recording *recording)
{
    g_clear_pointer(&recording->output, recording_output_free);
    g_clear_pointer(&recording->session, session_free);
    g_clear_pointer(&recording->launch, launch_free);
    if (recording->target >= 0)
        close(recording->target);
    record_request_clear(&recording->request);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static bool open_output(Recording *recording, const char *program, GError **error)
{
    const RecordRequest *request = &recording->request;
    recording->output = recording_output_new(request->output, program, request->rotation, error);
    return recording->output;
}

static bool attach(Recording *recording, GError **error)
{
    const SessionArguments *arguments = &recording->request.arguments;
    recording->target = pidfd_open(arguments->pid, 0);
    const Process *process =
        session_attach(recording->session, arguments->pid, arguments->any_runtime, error);
    return process && open_output(recording, process->name, error);
}

static bool attach_by_name(Recording *recording, GError **error)
{
    const RecordRequest *request = &recording->request;
    if (!open_output(recording, request->name, error))
        return false;
    session_begin(recording->session);
    name_watch_scan(recording->session, request->name);
    if (!session_application(recording->session) && !request->quiet)
        command_notice("no Mono application is called '%s' yet; waiting for one", request->name);
    return true;
}

static bool launch(Recording *recording, GError **error)
{
    const Recorder *recorder = session_recorder(recording->session);
    g_autofree char *name = application_name(recorder->command);
    if (!open_output(recording, name, error))
        return false;
    recording->launch =
        launch_new(recorder->command, recorder->environment, recording->request.user,
                   &recording->signals.original_mask, &recorder->descriptor_limit, error);
    if (!recording->launch)
        return false;
    recording->target = pidfd_open(launch_pid(recording->launch), 0);
    session_expect_exec(recording->session, launch_pid(recording->launch));
    return launch_release(recording->launch, error);
}

static bool start(Recording *recording, GError **error)
{
    const RecordRequest *request = &recording->request;
    signal_watch_begin(&recording->signals, request->options.command);
    if (!(recording->session = session_new(&request->options, error)))
        return false;
    if (request->options.command)
        return launch(recording, error);
    return request->name ? attach_by_name(recording, error) : attach(recording, error);
}

static bool has_ended(const Recording *recording)
{
    return g_poll(&(GPollFD){.fd = recording->target, .events = G_IO_IN}, 1, 0) > 0;
}

static bool record(Recording *recording, GError **error)
{
    const RecordRequest *request = &recording->request;
    Session *session = recording->session;
    const Journal *journal = &session_recorder(session)->journal;
    const int fds[] = {recording->target, recording->signals.fd};
    pid_t child = recording->launch ? launch_pid(recording->launch) : 0;
    bool show_progress =
        !request->quiet && !child; /* a launched program has the terminal to itself */
    uint64_t end = request->duration ? journal->start + request->duration : NEVER;
    bool written = true;
    while (written && clock_now() < end) {
        uint64_t flush_due = recording_output_due(recording->output);
        if (session_run(session, MIN(end, flush_due), fds, G_N_ELEMENTS(fds))) {
            if (has_ended(recording))
                break;
            if (signal_watch_read(&recording->signals, child))
                end = MIN(end, clock_now() + (child ? SHUTDOWN_GRACE : 0));
        } else if (clock_now() < end) {
            written = recording_output_flush(recording->output, session, error);
            if (request->name)
                name_watch_scan(session, request->name);
            if (show_progress)
                progress_show(journal->profile, request->rotation.every ? request->rotation.every
                                                                        : request->duration);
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
    bool short_form = strcmp(argv[0], command->name) != 0;
    g_auto(Recording) recording = {.target = -1};
    const RecordRequest *request = &recording.request;
    if (!record_request_parse(&recording.request, command, argc, argv, error) ||
        !start(&recording, error))
        return STATUS_FAILURE;

    /* A failure is told at once, since a launched program may run on for long. */
    g_autoptr(GError) failure = nullptr;
    bool recorded = record(&recording, &failure);
    g_clear_pointer(&recording.session, session_free);
    const char *path = recorded ? recording_output_path(recording.output) : nullptr;
    bool one_file = recorded && !request->rotation.every;
    if (!recorded)
        command_notice("%s", failure->message);
    else if (one_file && !request->quiet)
        command_notice("wrote %s", path);

    int wait_status = recording.launch ? await_program(&recording) : 0;
    if (one_file && short_form && !report_request_summarise(path, error))
        return STATUS_FAILURE;
    return wait_status ? launch_imitate_end(wait_status) : !recorded;
}

COMMAND(record, .name = "record", .arguments = "(--pid PID | --name PATTERN | -- COMMAND...)",
        .summary = "Record a running process, or launch a command and record it",
        .examples = "  sudo mprof-bpf record --pid 1234 --duration 30\n"
                    "  sudo mprof-bpf record -- mono app.exe\n"
                    "  sudo mprof-bpf record -e cpu,wall -F 999 -o slow.mprof --pid 1234\n"
                    "  sudo mprof-bpf record --name 'Server*' --every 60s --keep 60 -o profiles\n",
        .run = run);
