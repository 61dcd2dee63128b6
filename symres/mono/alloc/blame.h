/* Decides which class and stack get the bytes that samples stand for. */
#pragma once

#include "symres/mono/alloc/cycles.h"

typedef struct AllocBlame AllocBlame;

/* Borrows `cycles`. */
AllocBlame *alloc_blame_new(AllocCycles *cycles);
void alloc_blame_free(AllocBlame *blame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocBlame, alloc_blame_free)

/*
 * The AllocShares for a second or so of scaled AllocSamples. Bytes whose caller has not been seen
 * wait for later samples, for a while, and not at all if this is the `last` time.
 */
GArray *alloc_blame_assign(AllocBlame *blame, const GArray *samples, bool last);

void alloc_blame_forget_stacks(AllocBlame *blame);
