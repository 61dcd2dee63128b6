#include "loader/sources/gc_debug.h"

#include <string.h>

#define VARIABLE "MONO_GC_DEBUG"
#define OPTION "no-managed-allocator"

static bool has_option(const char *value)
{
    g_auto(GStrv) options = g_strsplit(value, ",", 0);
    return g_strv_contains((const char *const *)options, OPTION);
}

void gc_debug_disable_managed_allocator(Recorder *recorder)
{
    const char *before = g_environ_getenv(recorder->environment, VARIABLE);
    if (!recorder->environment || (before && has_option(before)))
        return;
    g_autofree char *after =
        before && *before ? g_strconcat(before, ",", OPTION, NULL) : g_strdup(OPTION);
    recorder->environment = g_environ_setenv(recorder->environment, VARIABLE, after, true);
}

bool gc_debug_managed_allocator_disabled(const Process *process)
{
    size_t size = 0;
    g_autofree char *entries =
        process->space ? proc_read_file(address_space_proc(process->space), "environ", &size)
                       : NULL;
    for (size_t at = 0; at < size; at += strlen(entries + at) + 1)
        if (g_str_has_prefix(entries + at, VARIABLE "="))
            return has_option(entries + at + strlen(VARIABLE "="));
    return false;
}
