/* Keeps the allocation probes of one process within their budget, by removing them for a time. */
#pragma once

#include "loader/sources/alloc_hit_cost.h"
#include "symres/mono/alloc/sample.h"
#include "symres/mono/alloc/sites.h"

typedef struct AllocGate AllocGate;

/* What all gates have in common. */
typedef struct {
    struct alloc_gate *shared; /* the map */
    AllocDecoy decoy;
} AllocGates;

bool alloc_gates_open(AllocGates *gates, Recorder *recorder, GError **error);
void alloc_gates_close(AllocGates *gates);

/* Starts with the probes in place. `slot` is an unused one, below ALLOC_GATES. */
AllocGate *alloc_gate_new(Recorder *recorder, const ProbeTarget *target, const AllocSites *sites,
                          const AllocGates *gates, unsigned slot, GError **error);
void alloc_gate_free(AllocGate *gate);

/* The runtime has been loaded at `bias`. */
void alloc_gate_locate(AllocGate *gate, uint64_t bias);

/* What the samples since the last call came from. */
AllocWindow alloc_gate_take_window(AllocGate *gate, uint64_t now);

/* The process has ended, so the last window stands for no time after this. */
void alloc_gate_cut_period(AllocGate *gate, uint64_t time);

/* For an ALLOC_FLOOD record. It makes the next period due. */
void alloc_gate_note_flood(AllocGate *gate);

/* When alloc_gate_advance is next wanted, and whether windows are in use. */
uint64_t alloc_gate_due(const AllocGate *gate);
bool alloc_gate_is_cycling(const AllocGate *gate);

/* Opens the next window. `cycling` gates in all share the threads that close them. Windows and
 * samples are `thinning` times rarer than the budgets allow; windows keep their length. */
void alloc_gate_advance(AllocGate *gate, uint64_t now, unsigned cycling, double thinning);
