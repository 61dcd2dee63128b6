/* Chooses how waits for monitors are seen: by probes, or during a convoy by their futex calls. */
#pragma once

#include "loader/source.h"

typedef struct LockProbes LockProbes;

/* Call it before the programs are loaded. More than `rate` waits a second are a convoy. */
LockProbes *lock_probes_new(Recorder *recorder, unsigned rate);
void lock_probes_free(LockProbes *probes);

bool lock_probes_attach(LockProbes *probes, const ProbeTarget *target, GError **error);
void lock_probes_detach(LockProbes *probes, const ProbeTarget *target);

/* Tell it of the waits that are reported, by which it knows when a convoy is over. */
void lock_probes_count(LockProbes *probes, uint64_t waits);

/* Gives the time at which to call it again. */
uint64_t lock_probes_tick(LockProbes *probes, uint64_t now);
