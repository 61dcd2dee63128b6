/*
 * While its probes held a thread up it did not allocate, so its window was that much shorter. That
 * sets what the window stands for in all.
 *
 * But threads share the time in which no collection is running, and a fast one that is held up
 * leaves more of it to the slow. So each thread's part goes by its pace while it ran.
 */
#include "symres/mono/alloc/window.h"

enum {
    MOST_DILATION = 6,    /* of a thread by its probes */
    MOST_RUN_DILATION = 4 /* that is believed of one thread against another */
};

typedef struct {
    double hits;
    unsigned samples;
    uint64_t first, last; /* their times */
} Run;

static Run *find_run(GHashTable *runs, uint32_t tid)
{
    Run *run = g_hash_table_lookup(runs, GUINT_TO_POINTER(tid));
    if (!run)
        g_hash_table_insert(runs, GUINT_TO_POINTER(tid), run = g_new0(Run, 1));
    return run;
}

/* Gives the hits of all threads. */
static double find_runs(const AllocSample *samples, size_t count, GHashTable *runs)
{
    double hits = 0;
    for (const AllocSample *sample = samples; sample < samples + count; sample++) {
        if (!sample->hits)
            continue;
        Run *run = find_run(runs, sample->tid);
        if (!run->samples++)
            run->first = sample->time;
        run->last = sample->time;
        run->hits += sample->hits;
        hits += sample->hits;
    }
    return hits;
}

/* It went on for about one more gap at each end. */
static double run_length(const Run *run, AllocWindow window)
{
    if (run->samples < 3 || run->last <= run->first)
        return window.length;
    double gap = (double)(run->last - run->first) / (run->samples - 1);
    return MIN(gap * (run->samples + 1), window.length);
}

static double dilation(double stall, double length)
{
    return 1 / MAX(1 - stall / length, 1.0 / MOST_DILATION);
}

void alloc_window_scale(AllocWindow window, AllocSample *samples, size_t count)
{
    g_autoptr(GHashTable) runs = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    double hits = find_runs(samples, count, runs), whole = 0, parts = 0;
    for (AllocSample *sample = samples; sample < samples + count; sample++) {
        if (sample->steady)
            continue;
        const Run *run = find_run(runs, sample->tid);
        double stall = window.stall * run->hits / MAX(hits, 1);
        whole += sample->bytes * dilation(stall, window.length);
        sample->dilation = dilation(stall, run_length(run, window));
        sample->bytes *= MIN(sample->dilation, MOST_RUN_DILATION);
        parts += sample->bytes;
    }
    for (AllocSample *sample = samples; parts > 0 && sample < samples + count; sample++)
        if (!sample->steady)
            sample->bytes *= window.scale * whole / parts;
}
