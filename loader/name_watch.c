#include "loader/name_watch.h"

static bool matches(pid_t pid, const char *pattern)
{
    g_auto(GStrv) command_line = proc_peek_command_line(pid);
    if (!command_line)
        return false;
    g_autofree char *application = application_name((const char *const *)command_line);
    return g_pattern_match_simple(pattern, application);
}

void name_watch_scan(Session *session, const char *pattern)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, nullptr);
    for (const char *entry; processes && (entry = g_dir_read_name(processes));) {
        guint64 pid;
        if (g_ascii_string_to_unsigned(entry, 10, 1, G_MAXINT32, &pid, nullptr) &&
            !session_records(session, pid) && matches(pid, pattern))
            session_attach(session, pid, false, nullptr);
    }
}
