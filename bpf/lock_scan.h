/* Finds locks through the objects on the current thread's stack, as symres/mono/monitors.c does. */
#pragma once

#include "bpf/capture.h"
#include "bpf/lock.h"
#include "bpf/lock_word.h"
#include "bpf/probe.h"
#include "bpf/task_wait_x86_64.h"

/* From the futex call out to the managed frame that has the lock. */
#define AWAITED_SCAN_WORDS 256
#define HELD_SCAN_WORDS 4096
#define SCAN_WINDOW_WORDS 64 /* a read costs far more than the bytes that it copies */

struct lock_scan {
    __u64 from, to; /* the part of the stack */
    __u64 futex;    /* the one lock that is looked for has this, or else */
    __u64 owner;    /* all that are held by this small id */
    __u64 count;
    __u64 window[SCAN_WINDOW_WORDS];
    struct mono_layout layout;
    struct lock_order_record found;
};

/* Gives 0 for what is no object. An object's vtable has a domain, which its JIT table points to. */
static __always_inline __u64 checked_class(const struct mono_layout *layout, __u64 object)
{
    __u64 vtable = user_pointer(object);
    __u64 domain = lock_may_be_object(vtable) ? user_pointer(vtable + VTABLE_DOMAIN) : 0;
    if (!lock_may_be_object(domain) ||
        user_pointer(user_pointer(domain + layout->domain_jit_table)) != domain)
        return 0;
    return user_pointer(vtable + layout->vtable_class);
}

static __always_inline bool scan_matches(const struct lock_scan *scan, __u64 word)
{
    struct monitor monitor;
    if (!lock_word_monitor(word))
        return !scan->futex && lock_word_flat_owner(word) == scan->owner;
    if (bpf_probe_read_user(&monitor, sizeof monitor, (void *)lock_word_monitor(word)))
        return false;
    /* Where that field is a mutex, sleeping on it is also part of entering the monitor. */
    return scan->futex ? monitor_has_futex(&monitor, true, scan->futex)
                       : monitor.owner == scan->owner;
}

GLOBAL_FUNCTION int scan_object(struct lock_scan *scan, __u64 object)
{
    if (!scan || !lock_may_be_object(object) || (object >= scan->from && object < scan->to))
        return REPEAT_AGAIN;
    __u64 word = user_pointer(object + OBJECT_LOCK_WORD);
    if (!scan_matches(scan, word))
        return REPEAT_AGAIN;
    for (int i = 0; i < LOCK_HELD_LIMIT; i++)
        if (scan->found.held[i].object == object)
            return REPEAT_AGAIN;
    __u64 klass = checked_class(&scan->layout, object), count = scan->count;
    if (!klass || count >= LOCK_HELD_LIMIT)
        return REPEAT_AGAIN;
    scan->found.held[count] = (struct lock_identity){object, klass, lock_word_monitor(word)};
    scan->count = count + 1;
    return scan->futex ? REPEAT_DONE : REPEAT_AGAIN;
}

static long scan_word(__u32 index, struct lock_scan **context)
{
    struct lock_scan *scan = *context;
    __u64 position = scan->from / sizeof(__u64) + index;
    /* An aligned window never reaches into a page that the stack does not have. */
    if (!index || position % SCAN_WINDOW_WORDS == 0)
        bpf_probe_read_user(scan->window, sizeof scan->window,
                            (void *)(position / SCAN_WINDOW_WORDS * sizeof scan->window));
    return scan_object(scan, scan->window[position % SCAN_WINDOW_WORDS]) != 0;
}

/* Fills `found.held` and `count`. */
static __always_inline void scan_stack(struct lock_scan *scan, __u64 most_words)
{
    __u64 words = (scan->to - scan->from) / sizeof(__u64);
    scan->count = 0;
    __builtin_memset(scan->found.held, 0, sizeof scan->found.held);
    bpf_loop(words < most_words ? words : most_words, scan_word, &scan, 0);
}
