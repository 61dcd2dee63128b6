/* The types that the lock source shares with user space. */
#pragma once

#include "bpf/task_slot.h"

#define LOCK_THREAD_LIMIT 32768
#define LOCK_HELD_LIMIT 8 /* the innermost that a waiter holds */

/* Bits of a record's kind. */
enum {
    LOCK_ESTIMATED = 1 << 0,
    LOCK_ORDER = 1 << 1, /* this is a lock_order_record */
};

enum lock_site {
    LOCK_SITE_CONTENTION,
    LOCK_SITE_END,
};

/* A thread as it let go of a lock. */
struct lock_holder {
    __u64 stack;
    __u64 tid; /* or 0 */
};

struct lock_record {
    struct record_header header; /* `time` is when the wait began */
    __u64 waited, count;
    __u64 klass, stack;
    struct lock_holder holder;
    __u64 owner; /* the small id of the one that had it when the wait began, or 0 */
};

/* What is kept for each thread that has waited, by its tid in the outermost namespace. */
struct lock_waiter {
    struct lock_record wait; /* `header.time` is 0 between waits */
    __u64 probed;            /* it is known to be waiting for a monitor */
    __u64 interrupted;       /* the futex that a signal's handler has taken it from, or 0 */
};

struct lock_identity {
    __u64 object, klass;
    __u64 monitor; /* 0 if it is not inflated */
};

/* A thread began to wait for one lock while it held others. Cut after those in use. */
struct lock_order_record {
    struct record_header header;
    __u64 stack;
    struct lock_identity wanted, held[LOCK_HELD_LIMIT];
};

/* By process serial number. */
struct lock_runtime {
    struct mono_layout layout;
    struct task_slot thread_info;
    __u32 small_id_offset, stack_high_offset; /* in MonoThreadInfo */
};
