#include "reports/timeline.h"

static int by_time(const void *left, const void *right)
{
    const Moment *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->index > b->index) - (a->index < b->index);
}

static void sort_lane(Moment *lane, size_t count)
{
    size_t ordered = 1;
    while (ordered < count && lane[ordered - 1].time <= lane[ordered].time)
        ordered++;
    if (ordered < count)
        qsort(lane, count, sizeof *lane, by_time);
}

static uint32_t lane_of(const Profile *profile, const Sample *sample, bool by_process)
{
    return by_process ? profile_thread(profile, sample->thread)->process : sample->thread;
}

/* Samples are dealt into their lanes, where they are then nearly always in order already. */
GArray *timeline_new(const Profile *profile, EventKind event, bool by_process)
{
    size_t count = profile_sample_count(profile, event);
    size_t lanes =
        1UL + (by_process ? profile_process_count(profile) : profile_thread_count(profile));
    g_autofree size_t *next = g_new0(size_t, lanes + 1);
    for (size_t i = 0; i < count; i++) {
        Sample sample = profile_sample(profile, event, i);
        next[lane_of(profile, &sample, by_process) + 1]++;
    }
    for (size_t lane = 1; lane < lanes; lane++)
        next[lane] += next[lane - 1];
    GArray *timeline =
        g_array_set_size(g_array_sized_new(false, false, sizeof(Moment), count), count);
    for (size_t i = 0; i < count; i++) {
        Sample sample = profile_sample(profile, event, i);
        uint32_t lane = lane_of(profile, &sample, by_process);
        g_array_index(timeline, Moment, next[lane]++) = (Moment){sample.time, lane, i};
    }
    for (size_t first = 0, length; first < count; first += length) {
        length = timeline_lane_length(timeline, first);
        sort_lane(&g_array_index(timeline, Moment, first), length);
    }
    return timeline;
}

size_t timeline_lane_length(const GArray *timeline, size_t first)
{
    const Moment *moments = &g_array_index(timeline, Moment, first);
    size_t length = 1;
    while (first + length < timeline->len && moments[length].lane == moments[0].lane)
        length++;
    return length;
}
