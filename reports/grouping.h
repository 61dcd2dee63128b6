/* `--by`: which frames count as the same, and what they are then called. */
#pragma once

#include "reports/profile.h"

typedef enum {
    BY_METHOD,
    BY_LINE,
    BY_CLASS,
    BY_NAMESPACE,
    BY_ASSEMBLY,
    BY_THREAD,
    BY_PROCESS,
    GROUPINGS,
} Grouping;

const char *grouping_name(Grouping by); /* "method" */
bool grouping_from_name(const char *name, Grouping *by);
bool grouping_is_by_owner(Grouping by); /* by thread or process, not by frame */

/* The frame in `names` that stands for the group of `source`'s frame. Not for threads or processes.
 */
FrameId grouping_frame(Grouping by, Profile *names, const Profile *source, FrameId frame);

/* A frame in `names` for what is not code: a thread, a class, "[unknown]". */
FrameId grouping_marker(Profile *names, const char *text);

/* "Worker tid=12", and "app pid=11", with "@host" if that is not the recording's first host. */
char *grouping_thread_name(const Profile *profile, ThreadId thread);
char *grouping_process_name(const Profile *profile, ProcessId process);

/* "[Worker tid=12]" as a frame in `names`; or the thread's process, if that is the grouping. */
FrameId grouping_owner(Grouping by, Profile *names, const Profile *source, ThreadId thread,
                       bool without_ids);

const char *grouping_frame_name(const Profile *names, FrameId frame);

/* "Class:Method () file.cs:12", or with "IL_001a", or bare. */
char *grouping_line_name(const Profile *source, FrameId id);
