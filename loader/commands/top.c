/* `mprof-bpf top`: what a process is doing now, refreshed each second. */
#include "loader/command.h"
#include "loader/session_options.h"
#include "loader/signal_watch.h"
#include "loader/top/history.h"
#include "loader/top/plain.h"
#include "loader/top/screen.h"
#include "symres/descriptor.h"

#include <errno.h>
#include <limits.h>
#include <sys/pidfd.h>

#define REFRESH_INTERVAL NS_PER_SECOND

enum {
    PLAIN_ROWS = 10,
    PARTING_ROWS = 5,
    PARTING_INTERVALS = 5,
};

typedef struct {
    uint64_t duration; /* or 0 */
    int rows;
    SignalWatch signals;
    Descriptor target; /* readable once it has ended */
    Descriptor size_watch;
    Session *session;
    History *history;
    LiveData data;
    Screen *screen; /* nullptr for plain text */
    bool saving;
} Top;

static void top_clear(Top *top)
{
    g_clear_pointer(&top->screen, screen_free);
    g_clear_pointer(&top->session, session_free);
    g_clear_pointer(&top->history, history_free);
    live_data_clear(&top->data);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

static bool parse(const Command *command, int argc, char **argv, SessionArguments *arguments,
                  Top *top, GError **error)
{
    g_autofree char *duration = nullptr;
    const GOptionEntry own[] = {
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Stop after this long: 30, 30s, 2m",
         "TIME"},
        {"rows", 'n', 0, G_OPTION_ARG_INT, &top->rows, "Rows in each table of plain text (10)",
         "N"},
        {},
    };
    g_autofree GOptionEntry *entries = session_arguments_entries(arguments, own);
    if (!command_parse(command, entries, 0, &argc, &argv, error))
        return false;
    if (!arguments->pid)
        return usage_fail(error, "give --pid PID");
    if (top->rows < 1)
        return usage_fail(error, "--rows must be positive");
    return !duration || (command_parse_duration("--duration", duration, &top->duration, error) &&
                         (top->duration || usage_fail(error, "--duration must be more than 0")));
}

static bool attach(Top *top, const SessionArguments *arguments, GError **error)
{
    SessionOptions options;
    if (!session_arguments_check(arguments, &options, error))
        return false;
    if (!view_at(options.events, 0))
        return usage_fail(error,
                          "top needs one of the events cpu, alloc, lock, exception, wall or file");
    if (!(top->session = session_new(&options, error)))
        return false;
    top->target = pidfd_open(arguments->pid, 0);
    const Process *process =
        session_attach(top->session, arguments->pid, arguments->any_runtime, error);
    if (!process)
        return false;
    live_data_init(&top->data, process->name, arguments->pid,
                   profile_info(session_recorder(top->session)->journal.profile));
    top->history = history_new();
    return true;
}

/*
 * Gives whether to go on. It writes no more at once than a ready pipe takes, so that a signal ends
 * us even while the reader has stalled. A reader that has left is not an error.
 */
static bool print_plain(Top *top, size_t intervals, size_t rows, GError **error)
{
    g_autoptr(GString) text = plain_text(&top->data, intervals, rows);
    GPollFD fds[] = {{.fd = STDOUT_FILENO, .events = G_IO_OUT},
                     {.fd = top->signals.fd, .events = G_IO_IN}};
    for (size_t done = 0; done < text->len;) {
        if (g_poll(fds, G_N_ELEMENTS(fds), -1) < 0)
            continue;
        if (!fds[0].revents)
            return false;
        ssize_t written = write(STDOUT_FILENO, text->str + done, MIN(text->len - done, PIPE_BUF));
        if (written < 0)
            return errno != EPIPE && loader_fail(error, "cannot write: %s", g_strerror(errno));
        done += written;
    }
    return true;
}

/* A file that cannot be written is no reason to stop watching. */
static void save(Top *top)
{
    g_autoptr(GError) failure = nullptr;
    g_autofree char *outcome = history_save(top->history, top->data.application, &failure);
    if (top->screen)
        screen_say(top->screen, outcome ?: failure->message);
    else
        command_notice("%s", outcome ?: failure->message);
    top->saving = false;
}

/* Gives whether to go on. */
static bool refresh_view(Top *top, GError **error)
{
    const Profile *profile = session_flush(top->session);
    live_data_add(&top->data, profile, !top->screen || !screen_is_paused(top->screen));
    if (!(top->saving ? history_add_last : history_add)(top->history, top->session, error))
        return false;
    if (top->saving)
        save(top);
    if (!top->screen)
        return print_plain(top, 1, top->rows, error);
    screen_update(top->screen);
    return true;
}

static bool has_ended(const Top *top)
{
    return g_poll(&(GPollFD){.fd = top->target, .events = G_IO_IN}, 1, 0) > 0;
}

/* Gives whether to go on. */
static bool answer(Top *top)
{
    if (has_ended(top) || signal_watch_read(&top->signals, 0))
        return false;
    Request request = top->screen ? screen_read(top->screen) : REQUEST_NONE;
    if (request & REQUEST_SAVE) {
        top->saving = true;
        screen_say(top->screen, "Saving...");
    }
    return !(request & REQUEST_QUIT);
}

static void watch(Top *top, GError **error)
{
    const int fds[] = {top->target, top->signals.fd, top->screen ? STDIN_FILENO : -1,
                       top->screen ? top->size_watch : -1};
    uint64_t next = clock_now(), end = top->duration ? next + top->duration : NEVER;
    for (bool going = true; going && next < end; going = going && refresh_view(top, error)) {
        /* After a stall, as behind a full pipe, there is no catching up. */
        next = MIN(MAX(next + REFRESH_INTERVAL, clock_now() + REFRESH_INTERVAL / 2), end);
        while (going && clock_now() < next) {
            if (session_run(top->session, next, fds, G_N_ELEMENTS(fds)))
                going = answer(top);
        }
    }
    if (!*error && has_ended(top))
        refresh_view(top, error);
}

/* Gives the terminal back, and leaves on it what the user would otherwise lose. */
static bool finish(Top *top, GError **error)
{
    bool had_screen = top->screen;
    g_clear_pointer(&top->screen, screen_free);
    if (top->saving) {
        session_flush(top->session);
        if (!history_add_last(top->history, top->session, error))
            return false;
        save(top);
    }
    if (had_screen && has_ended(top))
        print_plain(top, PARTING_INTERVALS, PARTING_ROWS, nullptr);
    for (size_t i = 0; i < top->data.notices->len; i++)
        command_notice("%s", (char *)top->data.notices->pdata[i]);
    if (has_ended(top))
        command_notice("process %d has ended", top->data.pid);
    return true;
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    g_auto(SessionArguments) arguments = {};
    g_auto(Top) top = {.rows = PLAIN_ROWS};
    if (!parse(command, argc, argv, &arguments, &top, error))
        return STATUS_USAGE;
    signal_watch_begin(&top.signals, false);
    top.size_watch = screen_watch_size();
    if (!attach(&top, &arguments, error) ||
        (screen_is_possible() && !(top.screen = screen_new(&top.data, top.size_watch, error))))
        return STATUS_FAILURE;
    watch(&top, error);
    return !*error && finish(&top, error) ? STATUS_OK : STATUS_FAILURE;
}

COMMAND(top, .name = "top", .arguments = "--pid PID",
        .summary = "Watch hot methods, allocations, locks and threads, live",
        .examples = "  sudo mprof-bpf top --pid 1234\n"
                    "  sudo mprof-bpf top --pid 1234 --duration 10 --rows 5 > load.txt\n",
        .run = run);
