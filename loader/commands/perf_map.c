/* `mprof-bpf perf-map`: names a running process's compiled code for perf, bpftrace and the like. */
#include "loader/command.h"
#include "loader/output_file.h"
#include "loader/perf_map_file.h"
#include "symres/code_map.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum {
    SHORTEST_PAUSE_US = 200 * 1000,
    PAUSE_PER_WORK = 20, /* following a large process takes a twentieth of a core at most */
};

typedef struct {
    CodeMap *map;
    const PerfMapFile *file; /* or nullptr, to write to `output` */
    const char *output;
    char *written; /* the text last written, or nullptr */
} Publisher;

static char *write_output(const char *path, const char *text, GError **error)
{
    g_autoptr(OutputFile) file = output_file_create(path, error);
    bool written = file &&
                   (dprintf(output_file_fd(file), "%s", text) >= 0 ||
                    loader_fail(error, "cannot write %s: %s", path, g_strerror(errno))) &&
                   output_file_keep(file, error);
    return written ? g_strdup(path) : nullptr;
}

static bool publish(Publisher *publisher, GError **error)
{
    g_autofree char *text = code_map_text(publisher->map);
    if (g_strcmp0(text, publisher->written) == 0)
        return true;
    g_autofree char *place = publisher->file ? perf_map_file_write(publisher->file, text, error)
                                             : write_output(publisher->output, text, error);
    if (!place)
        return false;
    if (!publisher->written)
        command_notice("wrote %zu names to %s", code_map_count(publisher->map), place);
    g_free(publisher->written);
    publisher->written = g_steal_pointer(&text);
    return true;
}

/* True if one of `signals` cut the pause short. */
static bool pause_after(gint64 work_us, const sigset_t *signals)
{
    gint64 us = MAX(SHORTEST_PAUSE_US, work_us * PAUSE_PER_WORK);
    struct timespec pause = {us / G_USEC_PER_SEC, us % G_USEC_PER_SEC * 1000};
    return sigtimedwait(signals, nullptr, &pause) > 0;
}

static bool keep_current(Publisher *publisher, pid_t pid, bool follow, GError **error)
{
    /* Held back, so that a signal leaves no temporary file and brings one last update. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, nullptr);

    for (bool last = !follow;;) {
        gint64 start = g_get_monotonic_time();
        if (!code_map_update(publisher->map))
            return publisher->written ||
                   loader_fail(error, "process %d ended before its code could be read", pid);
        if (!publish(publisher, error))
            return false;
        if (last)
            return true;
        last = pause_after(g_get_monotonic_time() - start, &signals);
    }
}

static bool map_process(pid_t pid, const char *output, bool follow, GError **error)
{
    g_autoptr(AddressSpace) space = address_space_open(pid, error);
    MonoRuntime *runtime = space ? address_space_runtime(space, error) : nullptr;
    if (!runtime)
        return false;
    g_autoptr(PerfMapFile) file =
        output ? nullptr : perf_map_file_new(address_space_proc(space), error);
    if (!output && !file)
        return false;
    g_autoptr(CodeMap) map = code_map_new(space, runtime);
    Publisher publisher = {.map = map, .file = file, .output = output};
    bool done = keep_current(&publisher, pid, follow, error);
    g_free(publisher.written);
    return done;
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    int pid = 0;
    gboolean follow = false;
    g_autofree char *output = nullptr;
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &pid, "The Mono process", "PID"},
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow,
         "Keep the map current until Ctrl-C or until the process exits", nullptr},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE instead of /tmp/perf-PID.map", "FILE"},
        {},
    };
    bool done = command_parse(command, options, 0, &argc, &argv, error) &&
                (pid > 0 || usage_fail(error, "name the process with --pid PID")) &&
                map_process(pid, output, follow, error);
    return done ? STATUS_OK : STATUS_FAILURE;
}

COMMAND(perf_map, .name = "perf-map", .arguments = "--pid PID",
        .summary = "Name a running process's compiled code for perf and bpftrace",
        .examples = "  sudo mprof-bpf perf-map --pid 1234 && sudo perf top --pid 1234\n"
                    "  sudo mprof-bpf perf-map --pid 1234 --follow\n",
        .run = run);
