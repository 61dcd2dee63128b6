#include "loader/sources/launch_option.h"

#include <string.h>

static const struct {
    const char *variable, *separator, *word;
} options[] = {
    [LAUNCH_NO_MANAGED_ALLOCATOR] = {"MONO_GC_DEBUG", ",", "no-managed-allocator"},
    [LAUNCH_COMPILE_EVERY_METHOD] = {"MONO_ENV_OPTIONS", " ", "-O=-inline,-aot"},
};

static bool holds(const char *value, LaunchOption option)
{
    g_auto(GStrv) words = g_strsplit(value, options[option].separator, 0);
    return g_strv_contains((const char *const *)words, options[option].word);
}

void launch_option_set(Recorder *recorder, LaunchOption option)
{
    const char *variable = options[option].variable, *word = options[option].word;
    const char *before = g_environ_getenv(recorder->environment, variable);
    if (!recorder->environment || (before && holds(before, option)))
        return;
    g_autofree char *after = before && *before
                                 ? g_strconcat(before, options[option].separator, word, nullptr)
                                 : g_strdup(word);
    recorder->environment = g_environ_setenv(recorder->environment, variable, after, true);
}

bool launch_option_is_set(const Process *process, LaunchOption option)
{
    size_t size = 0;
    g_autofree char *prefix = g_strconcat(options[option].variable, "=", nullptr);
    g_autofree char *entries =
        process->space ? proc_read_file(address_space_proc(process->space), "environ", &size)
                       : nullptr;
    for (size_t at = 0; at < size; at += strlen(entries + at) + 1)
        if (g_str_has_prefix(entries + at, prefix))
            return holds(entries + at + strlen(prefix), option);
    return false;
}
