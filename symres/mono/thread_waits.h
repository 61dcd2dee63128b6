/* Which thread a sleeping thread depends on, when it waits for something other than a monitor. */
#pragma once

#include "symres/mono/threads.h"

/* Whether a thread that sleeps on `futex` has parked itself for a collection. */
bool mono_thread_is_parked(const MonoThread *thread, uint64_t futex);

/* The condition variables, as uint64_t, on which threads that join `target` sleep. */
GArray *mono_thread_joiners(Memory *memory, const MonoThread *target);

/*
 * Where the System.Threading.Mutex on which a thread sleeps keeps its owner's pthread_t, or 0.
 * `words` is that thread's stack.
 */
uint64_t mono_mutex_state(Memory *memory, const uint64_t *words, size_t count, uint64_t futex);

/* Whether a thread that sleeps on `futex` is waiting for this MonoW32Handle. */
bool mono_wait_handle_has_futex(uint64_t handle, uint64_t futex);
