#include "loader/journal.h"

StackId journal_marker(Journal *journal, StackId caller, const char *text)
{
    Frame frame = {.kind = FRAME_MARKER, .name = journal_string(journal, text)};
    return profile_add_stack(journal->profile, caller, profile_add_frame(journal->profile, &frame));
}

void journal_notice(Journal *journal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    profile_add_notice(journal->profile, text);
}
