/* `mprof-bpf threads`: every thread's stack, who holds what, and deadlocks. */
#include "loader/command.h"
#include "loader/threads/dump.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool check_arguments(int pid, const char *format, GError **error)
{
    if (pid <= 0)
        return usage_fail(error, "give the process as --pid PID");
    if (format && strcmp(format, "text") != 0 && strcmp(format, "json") != 0)
        return usage_fail(error, "'%s' is not a format of `threads`; choose text or json", format);
    return true;
}

static bool print(const char *text, GError **error)
{
    return (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
           loader_fail(error, "cannot write to standard output: %s", g_strerror(errno));
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    int pid = 0;
    g_autofree char *format = nullptr;
    gboolean all = false;
    const GOptionEntry entries[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &pid, "The Mono process", "PID"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (the default) or json", "FORMAT"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "List every thread of a large group", nullptr},
        {},
    };
    if (!command_parse(command, entries, 0, &argc, &argv, error) ||
        !check_arguments(pid, format, error))
        return STATUS_FAILURE;

    g_autoptr(Session) session = session_new(&(SessionOptions){.extra_group = "task"}, error);
    Process *process = session ? session_attach(session, pid, true, error) : nullptr;
    if (!process || !address_space_runtime(process->space, error))
        return STATUS_FAILURE;
    if (!process->runtime) {
        (void)loader_fail(error, "Mono is still starting in process %d; try again", pid);
        return STATUS_FAILURE;
    }
    g_autoptr(ThreadDump) dump = thread_dump_take(session, process, error);
    if (!dump)
        return STATUS_FAILURE;
    g_autofree char *text =
        g_strcmp0(format, "json") ? thread_dump_text(dump, all) : thread_dump_json(dump);
    if (!print(text, error))
        return STATUS_FAILURE;
    return dump->deadlocks->len ? STATUS_DEADLOCK : STATUS_OK;
}

COMMAND(threads, .name = "threads", .arguments = "--pid PID",
        .summary = "Show every thread's stack, who holds which lock, and any deadlock",
        .examples = "  sudo mprof-bpf threads --pid 1234\n"
                    "  sudo mprof-bpf threads --pid 1234 --format json | jq .deadlocks\n",
        .run = run);
