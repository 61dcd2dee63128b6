#include "loader/progress.h"

#include "loader/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

void progress_show(const Profile *profile, uint64_t planned)
{
    if (!isatty(STDERR_FILENO))
        return;
    const ProfileInfo *info = profile_get_info(profile);
    uint64_t taken = 0;
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        taken += info->taken[event];
    fprintf(stderr, CLEAR_LINE "Recording: %.0f s", (double)info->duration / NS_PER_SECOND);
    if (planned)
        fprintf(stderr, " of %g", (double)planned / NS_PER_SECOND);
    fprintf(stderr, ", %" PRIu64 " samples. Ctrl-C stops. ", taken);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
}
