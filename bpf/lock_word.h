/*
 * Mono's object locks, for BPF and user space alike. The second word of every object is its lock
 * word. An uncontended ("flat") lock keeps its owner there. Contention inflates it for good: the
 * word then points to a monitor, which names the owner and has a futex for waiters to sleep on.
 */
#pragma once

#include "bpf/shared.h"

/* From mono/metadata/monitor.h; the same in every known version. */
enum {
    OBJECT_LOCK_WORD = 8,
    LOCK_WORD_HASHED = 1,
    LOCK_WORD_INFLATED = 2,
    LOCK_WORD_TAGS = 3,
    LOCK_WORD_OWNER_SHIFT = 10,
    LOCK_OWNER_MAX = 0xffff, /* a small id */

    VTABLE_DOMAIN = 16,  /* in MonoVTable */
    SEMAPHORE_SIZE = 32, /* sem_t */
    CONDITION_SIZE = 48, /* pthread_cond_t */
};

/* A MonoThreadsSync. */
struct monitor {
    __u16 owner, waiters;
    __u32 nest;
    __u64 hash, wait_list, handle;
    __u64 semaphore; /* up to 5.x; later the mutex that guards the condition variable */
    __u64 condition; /* up to 5.x, the start of the next monitor */
};

/* Whether a word on a stack could point to an object. */
static inline int lock_may_be_object(__u64 word)
{
    return word >= 0x10000 && word < 1ULL << 47 && word % 8 == 0;
}

/* The monitor's address, or 0 if the lock is not inflated. */
static inline __u64 lock_word_monitor(__u64 word)
{
    __u64 monitor = word & ~(__u64)LOCK_WORD_TAGS;
    return word & LOCK_WORD_INFLATED && lock_may_be_object(monitor) ? monitor : 0;
}

/* The owner's small id, or 0 unless the lock is flat and taken. */
static inline __u32 lock_word_flat_owner(__u64 word)
{
    __u64 owner = word >> LOCK_WORD_OWNER_SHIFT;
    return word & LOCK_WORD_TAGS || owner > LOCK_OWNER_MAX ? 0 : owner;
}

/* Whether a thread that sleeps on `futex` is waiting to enter the monitor. */
static inline int monitor_has_futex(const struct monitor *monitor, int semaphores, __u64 futex)
{
    return futex - monitor->condition < CONDITION_SIZE ||
           (semaphores && futex - monitor->semaphore < SEMAPHORE_SIZE);
}
