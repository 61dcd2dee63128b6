/*
 * Protects a process from a flood of one event. A probe costs its trap whatever the program then
 * does, so in a flood the probes are out, or in only for short windows at random times. The
 * runtime's own counter says how many events went unseen, and so the total stays exact.
 *
 * Every call accepts nullptr, for an event that has no such counter and is always probed.
 */
#pragma once

#include "loader/uprobes.h"
#include "symres/memory.h"

typedef struct Pacer Pacer;

typedef struct {
    unsigned per_second;
    bool windows; /* or else the probes stay out for as long as a flood lasts */
} PacerBudget;

/* Borrows `probes`, which are attached, and `memory`. */
Pacer *pacer_new(Uprobes *probes, Memory *memory, uint64_t counter, PacerBudget budget,
                 bool slow_probes);
void pacer_free(Pacer *pacer);

/* Call it for each event that the probes report. Gives how many it stands for: 1 outside a flood.
 */
double pacer_count(Pacer *pacer, uint64_t time);

/* Whether the probes have been in place without a break since `time`. */
bool pacer_covers(const Pacer *pacer, uint64_t time);

bool pacer_is_flooded(const Pacer *pacer);

/* Reads from the counter on, for a source that knows what lies beside it. */
bool pacer_read(const Pacer *pacer, void *buffer, size_t size);

/* Call it after each read of the ring. Gives the latest time for the next call. */
uint64_t pacer_tick(Pacer *pacer, uint64_t now);

/* The process has ended or is let go: makes the count of unseen events final. */
void pacer_finish(Pacer *pacer);

/* The events that went unseen since the last call. */
uint64_t pacer_take_unseen(Pacer *pacer);
