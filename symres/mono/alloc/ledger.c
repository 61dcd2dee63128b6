/*
 * A sample's weight is already unbiased, but noisy, and least sure where allocation is so fast
 * that the probes slow it. The counts are exact, but say nothing of classes or stacks, and are read
 * while they change. This turns readings into each thread's gains, for accounts.h to scale to.
 */
#include "symres/mono/alloc/ledger.h"

#include "symres/mono/alloc/accounts.h"
#include "symres/mono/alloc/window.h"

#include <math.h>

/* Beyond any process: arrays of 128 GB at a stroke, and a terabyte a second. */
#define MOST_BYTES_AT_ONCE (INT64_C(1) << 37)
#define MOST_BYTES_PER_NS 1000

enum {
    MAJOR_SHARE = 10,         /* a thread with less than one part in this many shares an account */
    MOST_LATER_SAMPLES = 256, /* between one and its parts */
    LEAST_LEAP = 16 << 20     /* see is_leap */
};

typedef struct {
    uint64_t bytes;
    double debt;  /* what is known to be allocated, but has not been counted yet */
    bool overdue; /* it has been in debt since the last settlement */
    double gain;
    unsigned reading; /* the last in which it was there */
} Thread;

struct AllocLedger {
    GArray *samples;
    guint windowed, booked; /* how many have been scaled for their window, and met a reading */
    AllocAccounts *accounts;

    GHashTable *threads;
    Thread rest; /* `bytes` is the total, and the others are for threads without an account */
    uint64_t counted_at;
    unsigned reading;
    bool doubted;
};

#define sample_at(ledger, i) (&g_array_index((ledger)->samples, AllocSample, i))

static void clear_sample(void *sample)
{
    g_clear_pointer(&((AllocSample *)sample)->parts, g_array_unref);
}

static GArray *samples_new(void)
{
    GArray *samples = g_array_new(false, false, sizeof(AllocSample));
    g_array_set_clear_func(samples, clear_sample);
    return samples;
}

AllocLedger *alloc_ledger_new(void)
{
    AllocLedger *ledger = g_new0(AllocLedger, 1);
    ledger->samples = samples_new();
    ledger->threads = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    ledger->accounts = alloc_accounts_new();
    return ledger;
}

void alloc_ledger_free(AllocLedger *ledger)
{
    alloc_accounts_free(ledger->accounts);
    g_hash_table_unref(ledger->threads);
    g_array_unref(ledger->samples);
    g_free(ledger);
}

void alloc_ledger_add(AllocLedger *ledger, const AllocSample *sample)
{
    g_array_append_vals(ledger->samples, sample, 1);
}

void alloc_ledger_add_parts(AllocLedger *ledger, uint64_t cursor, GArray *parts)
{
    guint count = ledger->samples->len;
    for (guint back = 1; back <= MIN(count, MOST_LATER_SAMPLES); back++) {
        AllocSample *sample = sample_at(ledger, count - back);
        if (sample->cursor != cursor)
            continue;
        if (sample->parts || !alloc_find_part(parts, sample->object))
            return;
        sample->parts = g_array_ref(parts);
    }
}

double alloc_ledger_end_window(AllocLedger *ledger, AllocWindow window)
{
    guint count = ledger->samples->len - ledger->windowed;
    if (count && window.scale > 1 && window.length)
        alloc_window_scale(window, sample_at(ledger, ledger->windowed), count);
    double bytes = 0;
    while (ledger->windowed < ledger->samples->len)
        bytes += sample_at(ledger, ledger->windowed++)->bytes;
    return bytes;
}

static Thread *find_thread(const AllocLedger *ledger, uint64_t thread_pointer)
{
    return g_hash_table_lookup(ledger->threads, GSIZE_TO_POINTER(thread_pointer));
}

/* What the total has gained beyond the threads that were there last time too. */
static double unexplained_gain(const AllocLedger *ledger, const AllocCounts *counts)
{
    double gain = (int64_t)(counts->bytes - ledger->rest.bytes);
    for (guint i = 0; i < counts->threads->len; i++) {
        const AllocThreadCount *count = &g_array_index(counts->threads, AllocThreadCount, i);
        const Thread *thread = find_thread(ledger, count->thread_pointer);
        if (thread && count->bytes + ALLOC_BLOCK >= thread->bytes)
            gain -= (int64_t)(count->bytes - thread->bytes);
    }
    return gain;
}

/* A sum that is being moved, as when a thread ends, can be read twice or not at all. */
static bool is_leap(const AllocCounts *counts, double unexplained)
{
    return unexplained < -LEAST_LEAP || (counts->threads->len && unexplained > LEAST_LEAP);
}

/* Such a reading can be the start of the next stretch, but never the end of one. */
static bool is_absurd(const AllocLedger *ledger, const AllocCounts *counts, uint64_t now)
{
    double gain = (int64_t)(counts->bytes - ledger->rest.bytes);
    return fabs(gain) > MOST_BYTES_AT_ONCE + (double)(now - ledger->counted_at) * MOST_BYTES_PER_NS;
}

static gboolean has_gone([[maybe_unused]] void *thread_pointer, void *value, void *data)
{
    AllocLedger *ledger = data;
    const Thread *thread = value;
    if (thread->reading != ledger->reading)
        ledger->rest.debt += thread->debt;
    return thread->reading != ledger->reading;
}

static void update_threads(AllocLedger *ledger, const AllocCounts *counts)
{
    ledger->reading++;
    for (guint i = 0; i < counts->threads->len; i++) {
        const AllocThreadCount *count = &g_array_index(counts->threads, AllocThreadCount, i);
        Thread *thread = find_thread(ledger, count->thread_pointer);
        /* A new thread may have the address of an old one. */
        bool known = thread && count->bytes + ALLOC_BLOCK >= thread->bytes;
        if (!thread) {
            thread = g_new0(Thread, 1);
            g_hash_table_insert(ledger->threads, GSIZE_TO_POINTER(count->thread_pointer), thread);
        }
        thread->gain = known ? (int64_t)(count->bytes - thread->bytes) : 0;
        thread->bytes = count->bytes;
        thread->reading = ledger->reading;
    }
    g_hash_table_foreach_remove(ledger->threads, has_gone, ledger);
}

static void repay(Thread *thread)
{
    double left = thread->gain - thread->debt;
    thread->gain = MAX(left, 0);
    thread->debt = MAX(-left, 0);
    thread->overdue &= thread->debt > 0;
}

static AllocGain gain_of(const AllocLedger *ledger, const Thread *thread, uint64_t elapsed)
{
    return (AllocGain){thread, ledger->reading, elapsed, thread->gain};
}

/* Books each thread's gain to its account, or else moves it to the rest. */
static void book_gains(AllocLedger *ledger, double total, uint64_t elapsed)
{
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, ledger->threads);
         g_hash_table_iter_next(&each, nullptr, &value);) {
        Thread *thread = value;
        repay(thread);
        if (thread->gain * MAJOR_SHARE > total &&
            thread->gain * 1000 > ALLOC_LOWEST_RATE * elapsed) {
            alloc_accounts_count(ledger->accounts, gain_of(ledger, thread, elapsed));
        } else {
            ledger->rest.gain += thread->gain;
            thread->gain = 0;
        }
    }
    repay(&ledger->rest);
    alloc_accounts_count(ledger->accounts, gain_of(ledger, &ledger->rest, elapsed));
}

static void book_samples(AllocLedger *ledger, uint64_t elapsed)
{
    for (guint i = ledger->booked; i < ledger->samples->len; i++) {
        const Thread *thread = find_thread(ledger, sample_at(ledger, i)->thread_pointer);
        AllocGain gain = gain_of(ledger, thread && thread->gain ? thread : &ledger->rest, elapsed);
        if (!sample_at(ledger, i)->steady)
            alloc_accounts_book(ledger->accounts, gain, ledger->samples, i);
    }
}

/* Takes samples that are reported as they are out of what the others must stand for: those that
 * are steady, or else all that no reading has followed. */
static void charge(AllocLedger *ledger, bool only_steady)
{
    for (guint i = ledger->booked; i < ledger->samples->len; i++) {
        const AllocSample *sample = sample_at(ledger, i);
        Thread *thread = find_thread(ledger, sample->thread_pointer);
        if (ledger->reading && (sample->steady || !only_steady))
            (thread ? thread : &ledger->rest)->debt += sample->bytes * sample->rounding;
    }
}

void alloc_ledger_count(AllocLedger *ledger, const AllocCounts *counts, uint64_t now)
{
    bool first = !ledger->reading;
    bool absurd = is_absurd(ledger, counts, now);
    ledger->rest.gain = unexplained_gain(ledger, counts);
    ledger->doubted = !first && !ledger->doubted && (absurd || is_leap(counts, ledger->rest.gain));
    if (ledger->doubted)
        return;
    charge(ledger, true);
    update_threads(ledger, counts);
    if (!first && !absurd) {
        book_gains(ledger, (int64_t)(counts->bytes - ledger->rest.bytes), now - ledger->counted_at);
        book_samples(ledger, now - ledger->counted_at);
    }
    ledger->booked = ledger->samples->len;
    ledger->rest.bytes = counts->bytes;
    ledger->counted_at = now;
}

/* An allocation that failed is never counted, and must not swallow those that follow. */
static void write_off([[maybe_unused]] void *key, void *value, [[maybe_unused]] void *unused)
{
    Thread *thread = value;
    thread->debt = thread->overdue ? 0 : thread->debt;
    thread->overdue = thread->debt > 0;
}

GArray *alloc_ledger_settle(AllocLedger *ledger, bool last, double *unseen)
{
    *unseen = alloc_accounts_settle(ledger->accounts, ledger->samples, last);
    g_hash_table_foreach(ledger->threads, write_off, nullptr);
    write_off(nullptr, &ledger->rest, nullptr);
    charge(ledger, false);
    ledger->windowed = ledger->booked = 0;
    GArray *samples = ledger->samples;
    ledger->samples = samples_new();
    return samples;
}
