/* What the live view knows of its target: the recent intervals, and its vital signs in words. */
#pragma once

#include "loader/top/interval.h"

enum {
    LIVE_INTERVALS = 60
};

typedef struct {
    char *application;
    int pid;
    uint32_t events; /* bit set of those recorded */
    unsigned frequency;
    uint64_t elapsed;
    GPtrArray *intervals; /* the newest LIVE_INTERVALS, oldest first */
    GPtrArray *notices;   /* the newest few */
    uint64_t lost;
    /* How much of the Profile has been seen. */
    int64_t seen_start;
    uint64_t seen_duration;
    size_t seen_losses;
} LiveData;

void live_data_init(LiveData *data, const char *application, int pid, const ProfileInfo *info);
void live_data_clear(LiveData *data);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LiveData, live_data_clear)

/* Catches up with `profile`, whose earlier samples are gone. With `sum`, it adds an interval. */
void live_data_add(LiveData *data, const Profile *profile, bool sum);

/* Up to `count` of the newest intervals. */
IntervalSpan live_data_span(const LiveData *data, size_t count);

/* "app  pid 12  0:01:05". Not yet safe for a terminal. */
char *live_data_title(const LiveData *data);

/* A phrase for each event recorded: "CPU 38.0%", "allocation ~3.10 MB/s"... */
GStrv live_data_vitals(const LiveData *data, IntervalSpan span);
