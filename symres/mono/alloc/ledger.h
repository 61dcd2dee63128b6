/* Scales samples so that they add up to the bytes that the collector has counted. */
#pragma once

#include "symres/mono/alloc/counters.h"
#include "symres/mono/alloc/sample.h"

typedef struct AllocLedger AllocLedger;

AllocLedger *alloc_ledger_new(void);
void alloc_ledger_free(AllocLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocLedger, alloc_ledger_free)

/* Takes the sample's `parts`. */
void alloc_ledger_add(AllocLedger *ledger, const AllocSample *sample);

/* `parts` have turned out to be those of the latest sample with this cursor. They stand in for
 * those of like samples just before it too, whose windows closed too soon. */
void alloc_ledger_add_parts(AllocLedger *ledger, uint64_t cursor, GArray *parts);

/* The samples since the last such call came from this window. Gives the bytes that they stand for
 * by their weights alone. */
double alloc_ledger_end_window(AllocLedger *ledger, AllocWindow window);

/* The samples since the last such call stand for what the counts have gained. */
void alloc_ledger_count(AllocLedger *ledger, const AllocCounts *counts, uint64_t now);

/*
 * Hands over all AllocSamples, scaled. Bytes that none of them can stand for wait for later ones;
 * those that have waited too long, or all if this is the `last` time, are given in `unseen`.
 */
GArray *alloc_ledger_settle(AllocLedger *ledger, bool last, double *unseen);
