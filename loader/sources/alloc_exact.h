/* --exact-alloc: every object is counted by class, and callers are sampled. */
#pragma once

#include "loader/source.h"
#include "symres/mono/alloc/sites.h"

typedef struct AllocExact AllocExact;

AllocExact *alloc_exact_new(Recorder *recorder);
void alloc_exact_free(AllocExact *exact);

/* `sites` are from alloc_sites_find_each. */
Uprobes *alloc_exact_attach(AllocExact *exact, const ProbeTarget *target, const AllocSites *sites,
                            GError **error);

void alloc_exact_add(AllocExact *exact, Process *process, const struct record_header *record);

/* Reports the objects that no sampled one has taken along. */
void alloc_exact_end_process(AllocExact *exact, Process *process, uint64_t time);
