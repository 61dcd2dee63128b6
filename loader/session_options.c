#include "loader/session_options.h"

#include "loader/source_set.h"

enum {
    HIGHEST_FREQUENCY = 10000
};

void session_arguments_clear(SessionArguments *arguments)
{
    g_free(arguments->events);
}

static void append_entries(GArray *all, const GOptionEntry *entries)
{
    for (; entries && entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
}

GOptionEntry *session_arguments_entries(SessionArguments *arguments, const GOptionEntry *own)
{
    *arguments = (SessionArguments){.frequency = DEFAULT_FREQUENCY};
    const GOptionEntry first[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &arguments->pid, "The process to attach to", "PID"},
        {},
    };
    const GOptionEntry ours[] = {
        {"frequency", 'F', 0, G_OPTION_ARG_INT, &arguments->frequency,
         "CPU samples a second per running thread (199)", "HZ"},
        {"events", 'e', 0, G_OPTION_ARG_STRING, &arguments->events,
         "Default: cpu,alloc,lock,gc,jit,exception. Also: wall, file, path, coverage", "LIST"},
        {"any-runtime", 0, 0, G_OPTION_ARG_NONE, &arguments->any_runtime,
         "Attach even if the process has not loaded Mono yet", nullptr},
        {"native-lines", 0, 0, G_OPTION_ARG_NONE, &arguments->native_lines,
         "Read native lines and inlines from large and separate debug files too", nullptr},
        /* These let tests and benchmarks reach the paths of older kernels and of overload. */
        {"perf-uprobes", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &arguments->perf_uprobes,
         nullptr, nullptr},
        {"ring-kb", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &arguments->ring_kb, nullptr,
         nullptr},
        {"stack-slots", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &arguments->announced_slots,
         nullptr, nullptr},
        {"table-limit", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &arguments->generation_limit,
         nullptr, nullptr},
        {},
    };
    GArray *all = g_array_new(true, true, sizeof(GOptionEntry));
    append_entries(all, first);
    append_entries(all, own);
    append_entries(all, ours);
    FOR_EACH_SOURCE (source)
        append_entries(all, (*source)->options);
    return (GOptionEntry *)g_array_free(all, false);
}

bool session_arguments_check(const SessionArguments *arguments, SessionOptions *options,
                             GError **error)
{
    if (arguments->pid < 0)
        return usage_fail(error, "--pid: %d is not a process id", arguments->pid);
    if (arguments->frequency < 1 || arguments->frequency > HIGHEST_FREQUENCY)
        return usage_fail(error, "--frequency must be from 1 to %d", HIGHEST_FREQUENCY);
    *options = (SessionOptions){
        .frequency = arguments->frequency,
        .all_lines = arguments->native_lines,
        .generation_limit = arguments->generation_limit,
        .programs = {arguments->perf_uprobes, arguments->ring_kb * 1024U,
                     arguments->announced_slots},
    };
    return source_set_parse_events(arguments->events, &options->events, error);
}
