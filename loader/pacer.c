#include "loader/pacer.h"

#include "loader/clock.h"

#include <math.h>

/* Longer than it takes the kernel to close a link, or a set of perf uprobes. */
#define LINK_PERIOD (150 * NS_PER_MS)
#define PERF_PERIOD (2 * NS_PER_SECOND)

/* What a process does in its last such moment goes uncounted, if it ends in a flood. */
#define READING_INTERVAL (10 * NS_PER_MS)

enum {
    LARGEST_BURST = 3000,
    FLOOD_SHARE = 10, /* a flood gets this part of the budget, since each window has its own cost */
};

struct Pacer {
    Uprobes *probes;
    Memory *memory;
    uint64_t counter;
    double budget;  /* events a nanosecond */
    unsigned burst; /* events over the budget that are still all seen */
    bool windows;
    uint64_t period;

    uint64_t seen, last_seen_at;
    double debt;

    uint32_t reading;
    uint64_t counted; /* by the runtime */
    uint64_t settled; /* the same a tick earlier: all that was seen of those is out of the ring */
    uint64_t counted_at_window, reported;

    bool flooded, ever_flooded;
    uint64_t window_at, opened, due;
    double scale;
};

Pacer *pacer_new(Uprobes *probes, Memory *memory, uint64_t counter, PacerBudget budget,
                 bool slow_probes)
{
    if (!probes || !counter)
        return nullptr;
    Pacer *pacer = g_new(Pacer, 1);
    *pacer = (Pacer){.probes = probes,
                     .memory = memory,
                     .counter = counter,
                     .budget = (double)budget.per_second / NS_PER_SECOND,
                     .burst = MIN(budget.per_second, LARGEST_BURST),
                     .windows = budget.windows,
                     .period = slow_probes ? PERF_PERIOD : LINK_PERIOD,
                     .reading = memory_read_u32(memory, counter),
                     .due = NEVER,
                     .scale = 1};
    return pacer;
}

void pacer_free(Pacer *pacer)
{
    g_free(pacer);
}

double pacer_count(Pacer *pacer, uint64_t time)
{
    if (!pacer)
        return 1;
    if (time > pacer->last_seen_at) {
        pacer->debt = MAX(pacer->debt - pacer->budget * (double)(time - pacer->last_seen_at), 0);
        pacer->last_seen_at = time;
    }
    pacer->debt++;
    pacer->seen++;
    return pacer->scale;
}

bool pacer_covers(const Pacer *pacer, uint64_t time)
{
    return !pacer || time >= pacer->opened;
}

bool pacer_is_flooded(const Pacer *pacer)
{
    return pacer && pacer->flooded;
}

bool pacer_read(const Pacer *pacer, void *buffer, size_t size)
{
    return pacer && memory_read(pacer->memory, pacer->counter, buffer, size);
}

static void read_counter(Pacer *pacer)
{
    pacer->settled = pacer->counted;
    uint32_t reading;
    if (pacer_read(pacer, &reading, sizeof reading)) {
        pacer->counted += (uint32_t)(reading - pacer->reading);
        pacer->reading = reading;
    }
}

/* Until now every event has been seen, so a counter that says otherwise counts something else. */
static bool counter_agrees(const Pacer *pacer)
{
    return pacer->ever_flooded ||
           fabs((double)pacer->counted - (double)pacer->seen) < (double)pacer->seen / 2;
}

static void begin_flood(Pacer *pacer, uint64_t now)
{
    read_counter(pacer);
    pacer->counted_at_window = pacer->counted;
    pacer->window_at = now;
    pacer->debt = 0;
    if (!counter_agrees(pacer))
        return;
    pacer->flooded = pacer->ever_flooded = true;
    /* Not before the budget for stacks has recovered, or very few would stand for very many. */
    pacer->due = now + MAX(pacer->period / 4, LINK_PERIOD);
    uprobes_detach(pacer->probes);
}

static void open_window(Pacer *pacer, uint64_t now)
{
    double rate =
        (double)(pacer->counted - pacer->counted_at_window) / (double)(now - pacer->window_at);
    pacer->counted_at_window = pacer->counted;
    pacer->window_at = now;
    pacer->flooded = rate > pacer->budget / 2;
    pacer->due = now + (uint64_t)((double)pacer->period * g_random_double_range(0.5, 1.5));
    if (pacer->flooded && !pacer->windows)
        return;
    uprobes_attach(pacer->probes, nullptr); /* if that fails, the process has gone */
    pacer->opened = clock_now();
    pacer->debt = 0;
    pacer->scale = pacer->flooded ? rate * FLOOD_SHARE / pacer->budget : 1;
    if (pacer->flooded)
        uprobes_detach_at(pacer->probes,
                          pacer->opened + (uint64_t)((double)pacer->period / pacer->scale));
}

uint64_t pacer_tick(Pacer *pacer, uint64_t now)
{
    if (!pacer)
        return NEVER;
    /* After a flood too, or the events seen since would be set against those that it hid. */
    if (pacer->ever_flooded)
        read_counter(pacer);
    /* A pause is counted as it begins and seen as it ends, which may be many ticks later. */
    if (!pacer->flooded && pacer->settled > pacer->counted_at_window)
        pacer->settled--;
    if (!pacer->flooded && pacer->debt > pacer->burst)
        begin_flood(pacer, now);
    else if (now >= pacer->due && !pacer->flooded)
        pacer->due = NEVER;
    else if (now >= pacer->due && !uprobes_are_closing(pacer->probes)) /* or some are seen twice */
        open_window(pacer, now);
    if (pacer->due == NEVER)
        return NEVER;
    return pacer->due > now ? MIN(pacer->due, now + READING_INTERVAL) : now + READING_INTERVAL;
}

void pacer_finish(Pacer *pacer)
{
    if (!pacer || !pacer->ever_flooded)
        return;
    read_counter(pacer);
    pacer->settled = pacer->counted;
    pacer->flooded = false;
    pacer->due = NEVER;
}

uint64_t pacer_take_unseen(Pacer *pacer)
{
    if (!pacer || !pacer->ever_flooded || pacer->settled <= pacer->seen + pacer->reported)
        return 0;
    uint64_t unseen = pacer->settled - pacer->seen - pacer->reported;
    pacer->reported += unseen;
    return unseen;
}
