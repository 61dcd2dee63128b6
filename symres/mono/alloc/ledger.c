/*
 * A sample's weight is already unbiased, but noisy, and least sure where allocation is so fast
 * that the probes slow it. The counts are exact, but say nothing of classes or stacks. So each
 * stretch between two readings is booked, with its samples, to an account: that of its thread, at
 * its rate of allocation. Samples are then scaled account by account, and phase by phase within it.
 *
 * Scaling each stretch by itself would be simpler and wrong: its one window would stand for all of
 * it, and slow code would be blamed for the bytes of fast code in proportion to its time.
 */
#include "symres/mono/alloc/ledger.h"

#include "symres/mono/alloc/phases.h"
#include "symres/mono/alloc/window.h"

#include <math.h>

/* Beyond any process: arrays of 128 GB at a stroke, and a terabyte a second. */
#define MOST_BYTES_AT_ONCE (INT64_C(1) << 37)
#define MOST_BYTES_PER_NS 1000

enum {
    RATES = 8,        /* each four times the one before */
    LOWEST_RATE = 32, /* bytes a microsecond; up to about here, nothing is missed */
    MAJOR_SHARE = 10, /* a thread with less than one part in this many shares an account */
    MOST_SCALE = 3,   /* times the usual: more is not noise, but code that no window saw */
    MOST_USUAL_SCALE = 8,
    LONGEST_WAIT = 5,         /* settlements */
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

/* Consecutive stretches of an account, which are scaled together. */
typedef struct {
    double counted, sampled, doubt, scale;
    unsigned rate, samples;
} Phase;

/* The time between two readings. */
typedef struct {
    double counted, sampled;
    double doubt; /* `sampled`, with each sample's bytes times its doubt_of() */
    unsigned reading;
    guint phase; /* once it is known */
} Stretch;

typedef struct {
    GPtrArray *stretches;
    GArray *mixes; /* the AllocMix of each stretch */
    unsigned rate;
} Account;

struct AllocLedger {
    GArray *samples;
    GPtrArray *booked; /* the Stretch of each sample so far, or NULL */
    guint windowed;    /* how many samples have been scaled for their window */

    GHashTable *threads, *accounts;
    Thread rest; /* `bytes` is the total, and the others are for threads without an account */
    uint64_t counted_at;
    unsigned reading;
    bool doubted;

    double spare[RATES];
    unsigned waited[RATES];
};

#define sample_at(ledger, i) (&g_array_index((ledger)->samples, AllocSample, i))
#define FOR_EACH_PHASE(phases)                                                                     \
    for (Phase *phase = (Phase *)(phases)->data; phase < (Phase *)(phases)->data + (phases)->len;  \
         phase++)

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

static void account_free(void *data)
{
    Account *account = data;
    g_ptr_array_unref(account->stretches);
    g_array_unref(account->mixes);
    g_free(account);
}

AllocLedger *alloc_ledger_new(void)
{
    AllocLedger *ledger = g_new0(AllocLedger, 1);
    ledger->samples = samples_new();
    ledger->booked = g_ptr_array_new();
    ledger->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ledger->accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free);
    return ledger;
}

void alloc_ledger_free(AllocLedger *ledger)
{
    g_hash_table_unref(ledger->accounts);
    g_hash_table_unref(ledger->threads);
    g_ptr_array_unref(ledger->booked);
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

static gboolean has_gone(G_GNUC_UNUSED void *thread_pointer, void *value, void *data)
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

static Account *find_account(AllocLedger *ledger, const Thread *thread, uint64_t elapsed)
{
    double rate = thread->gain * 1000 / MAX(elapsed, 1) / LOWEST_RATE;
    unsigned index = rate < 1 ? 0 : MIN(1 + log2(rate) / 2, RATES - 1);
    void *key = GSIZE_TO_POINTER(hash_mix(GPOINTER_TO_SIZE(thread), index));
    Account *account = g_hash_table_lookup(ledger->accounts, key);
    if (!account) {
        account = g_new(Account, 1);
        *account = (Account){g_ptr_array_new_with_free_func(g_free),
                             g_array_new(false, true, sizeof(AllocMix)), index};
        g_hash_table_insert(ledger->accounts, key, account);
    }
    return account;
}

/* The stretch that this reading ends. */
static Stretch *find_stretch(const AllocLedger *ledger, Account *account)
{
    GPtrArray *stretches = account->stretches;
    Stretch *stretch = stretches->len ? stretches->pdata[stretches->len - 1] : NULL;
    if (!stretch || stretch->reading != ledger->reading) {
        stretch = g_new0(Stretch, 1);
        stretch->reading = ledger->reading;
        g_ptr_array_add(stretches, stretch);
        g_array_set_size(account->mixes, stretches->len);
    }
    return stretch;
}

/* Books each thread's gain to its account, or else moves it to the rest. */
static void book_gains(AllocLedger *ledger, double total, uint64_t elapsed)
{
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, ledger->threads);
         g_hash_table_iter_next(&each, NULL, &value);) {
        Thread *thread = value;
        repay(thread);
        if (thread->gain * MAJOR_SHARE > total && thread->gain * 1000 > LOWEST_RATE * elapsed) {
            find_stretch(ledger, find_account(ledger, thread, elapsed))->counted += thread->gain;
        } else {
            ledger->rest.gain += thread->gain;
            thread->gain = 0;
        }
    }
    repay(&ledger->rest);
    find_stretch(ledger, find_account(ledger, &ledger->rest, elapsed))->counted +=
        ledger->rest.gain;
}

/* The more that probes slowed its thread, the further a weight can fall short. */
static double doubt_of(const AllocSample *sample)
{
    return MAX(sample->dilation, 1);
}

static void book_samples(AllocLedger *ledger, uint64_t elapsed)
{
    for (guint i = ledger->booked->len; i < ledger->samples->len; i++) {
        const AllocSample *sample = sample_at(ledger, i);
        const Thread *thread = find_thread(ledger, sample->thread_pointer);
        Stretch *stretch = NULL;
        if (!sample->steady) {
            Account *account =
                find_account(ledger, thread && thread->gain ? thread : &ledger->rest, elapsed);
            stretch = find_stretch(ledger, account);
            stretch->sampled += sample->bytes * sample->rounding;
            stretch->doubt += sample->bytes * sample->rounding * doubt_of(sample);
            alloc_mix_add(&g_array_index(account->mixes, AllocMix, account->mixes->len - 1),
                          sample);
        }
        g_ptr_array_add(ledger->booked, stretch);
    }
}

/* Takes samples that are reported as they are out of what the others must stand for: those that
 * are steady, or else all that no reading has followed. */
static void charge(AllocLedger *ledger, bool only_steady)
{
    for (guint i = ledger->booked->len; i < ledger->samples->len; i++) {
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
    if (first || absurd) {
        g_ptr_array_set_size(ledger->booked, ledger->samples->len);
    } else {
        book_gains(ledger, (int64_t)(counts->bytes - ledger->rest.bytes), now - ledger->counted_at);
        book_samples(ledger, now - ledger->counted_at);
    }
    ledger->rest.bytes = counts->bytes;
    ledger->counted_at = now;
}

static void split_into_phases(const Account *account, GArray *phases)
{
    const AllocMix *mixes = (const AllocMix *)account->mixes->data;
    for (size_t at = 0, count = account->mixes->len; at < count;) {
        Phase phase = {.rate = account->rate};
        for (size_t end = at + alloc_phase_length(mixes + at, count - at); at < end; at++) {
            Stretch *stretch = account->stretches->pdata[at];
            stretch->phase = phases->len;
            phase.counted += stretch->counted;
            phase.sampled += stretch->sampled;
            phase.doubt += stretch->doubt;
            phase.samples += mixes[at].samples;
        }
        g_array_append_val(phases, phase);
    }
}

/* That of the phase with most samples. It is above 1 on a machine so busy that our own waking, to
 * open a window, takes the CPU from the target. */
static double usual_scale(const GArray *phases)
{
    const Phase *fullest = NULL;
    FOR_EACH_PHASE(phases)
    {
        if (phase->sampled > 0 && (!fullest || phase->samples > fullest->samples))
            fullest = phase;
    }
    return fullest ? CLAMP(fullest->counted / fullest->sampled, 1, MOST_USUAL_SCALE) : 1;
}

static bool is_near(const Phase *phase, unsigned rate)
{
    return phase->rate + 1 >= rate && phase->rate <= rate + 1;
}

/* Bytes that their own phase has too few samples for go to those of about the same rate. */
static void spread_spare(double *spare, unsigned rate, GArray *phases, double most_scale)
{
    double room = 0;
    FOR_EACH_PHASE(phases)
    {
        room += is_near(phase, rate) ? (most_scale - phase->scale) * phase->sampled : 0;
    }
    double spread = MIN(*spare, room);
    FOR_EACH_PHASE(phases)
    {
        if (spread > 0 && is_near(phase, rate))
            phase->scale += (most_scale - phase->scale) * spread / room;
    }
    *spare -= spread;
}

static GArray *scale_phases(AllocLedger *ledger)
{
    GArray *phases = g_array_sized_new(false, false, sizeof(Phase), RATES);
    GHashTableIter each;
    void *account;
    for (g_hash_table_iter_init(&each, ledger->accounts);
         g_hash_table_iter_next(&each, NULL, &account);)
        split_into_phases(account, phases);
    double most_scale = MOST_SCALE * usual_scale(phases);
    FOR_EACH_PHASE(phases)
    {
        phase->scale = phase->sampled > 0 ? MIN(phase->counted / phase->sampled, most_scale) : 0;
        ledger->spare[phase->rate] += phase->counted - phase->scale * phase->sampled;
    }
    for (unsigned rate = 0; rate < RATES; rate++)
        spread_spare(&ledger->spare[rate], rate, phases, most_scale);
    return phases;
}

/* What a phase's samples lack goes to them by their doubt. */
static double scale_in_phase(const AllocSample *sample, const Phase *phase)
{
    if (phase->scale <= 1)
        return phase->scale;
    return 1 + (phase->scale - 1) * doubt_of(sample) * phase->sampled / phase->doubt;
}

/* An allocation that failed is never counted, and must not swallow those that follow. */
static void write_off(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    Thread *thread = value;
    thread->debt = thread->overdue ? 0 : thread->debt;
    thread->overdue = thread->debt > 0;
}

GArray *alloc_ledger_settle(AllocLedger *ledger, bool last, double *unseen)
{
    g_autoptr(GArray) phases = scale_phases(ledger);
    for (guint i = 0; i < ledger->booked->len; i++) {
        const Stretch *stretch = ledger->booked->pdata[i];
        AllocSample *sample = sample_at(ledger, i);
        if (stretch)
            sample->bytes *= scale_in_phase(sample, &g_array_index(phases, Phase, stretch->phase));
    }
    g_hash_table_foreach(ledger->threads, write_off, NULL);
    write_off(NULL, &ledger->rest, NULL);
    charge(ledger, false);
    *unseen = 0;
    for (unsigned rate = 0; rate < RATES; rate++) {
        ledger->waited[rate] = ledger->spare[rate] >= 1 ? ledger->waited[rate] + 1 : 0;
        if (last || ledger->waited[rate] > LONGEST_WAIT) {
            *unseen += ledger->spare[rate];
            ledger->spare[rate] = ledger->waited[rate] = 0;
        }
    }
    g_hash_table_remove_all(ledger->accounts);
    g_ptr_array_set_size(ledger->booked, 0);
    ledger->windowed = 0;
    GArray *samples = ledger->samples;
    ledger->samples = samples_new();
    return samples;
}
