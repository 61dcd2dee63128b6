/* One event's samples in order of time, a lane at a time. */
#pragma once

#include "reports/profile.h"

typedef struct {
    uint64_t time;
    uint32_t lane;  /* a ThreadId, or a ProcessId */
    uint32_t index; /* for profile_sample */
} Moment;

/* An array of Moment, by lane and then by time. */
GArray *timeline_new(const Profile *profile, EventKind event, bool by_process);

/* How many moments from `first` on are in its lane. */
size_t timeline_lane_length(const GArray *timeline, size_t first);
