/* The command-line options that say what to record, for `record` and `top`. */
#pragma once

#include "loader/session.h"

typedef struct {
    char *events;
    int pid, frequency, ring_kb, announced_slots, generation_limit;
    gboolean any_runtime, native_lines, perf_uprobes;
} SessionArguments;

void session_arguments_clear(SessionArguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SessionArguments, session_arguments_clear)

/* The entries in `own`, then ours, which fill in `arguments`, then the sources'. Free with g_free.
 */
GOptionEntry *session_arguments_entries(SessionArguments *arguments, const GOptionEntry *own);

bool session_arguments_check(const SessionArguments *arguments, SessionOptions *options,
                             GError **error);
