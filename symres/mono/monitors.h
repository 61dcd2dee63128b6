/* The object locks that a thread holds or waits for, found by reading alone. */
#pragma once

#include "symres/mono/runtime.h"

typedef enum {
    MONO_LOCK_NOT_AWAITED,
    MONO_LOCK_ENTERING,       /* `lock`, Monitor.Enter, or Monitor.Wait taking the lock back */
    MONO_LOCK_AWAITING_PULSE, /* Monitor.Wait */
} MonoLockWait;

typedef struct {
    uint64_t object, klass;
    uint64_t monitor; /* 0 unless the lock is inflated */
    uint32_t owner;   /* a thread's small id, or 0 if free */
    MonoLockWait wait;
} MonoLock;

/*
 * The taken or inflated locks, as MonoLock, of the objects that `words` point to: a thread's
 * registers and stack. `futex` is the address that the thread sleeps on, or 0.
 */
GArray *mono_locks_referenced(const MonoRuntime *runtime, Memory *memory, const uint64_t *words,
                              size_t count, uint64_t futex);
