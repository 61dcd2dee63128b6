/*
 * Each stretch between two readings is booked, with its samples, to an account: that of its thread,
 * at its rate of allocation. Samples are then scaled account by account, and phase by phase within.
 *
 * Scaling each stretch by itself would be simpler and wrong: its one window would stand for all of
 * it, and slow code would be blamed for the bytes of fast code in proportion to its time.
 */
#include "symres/mono/alloc/accounts.h"

#include "bpf/shared.h"
#include "symres/mono/alloc/phases.h"

#include <math.h>

enum {
    RATES = 8,      /* each four times the one before */
    MOST_SCALE = 3, /* times the usual: more is not noise, but code that no window saw */
    MOST_USUAL_SCALE = 8,
    LONGEST_WAIT = 5, /* settlements */
};

#define LEAST_DOUBT 0.1 /* of code that probes did not slow, against 1 for code at half speed */

/* Consecutive stretches of an account, which are scaled together. */
typedef struct {
    double counted, sampled, doubt, scale, most_scale;
    double shifted; /* `sampled`, with each sample's bytes times its shift_of() */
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

struct AllocAccounts {
    GHashTable *by_key;
    GPtrArray *booked; /* the Stretch of each sample, or nullptr */
    double spare[RATES];
    unsigned waited[RATES];
};

#define FOR_EACH_PHASE(phases)                                                                     \
    for (Phase *phase = (Phase *)(phases)->data; phase < (Phase *)(phases)->data + (phases)->len;  \
         phase++)

static void account_free(void *data)
{
    Account *account = data;
    g_ptr_array_unref(account->stretches);
    g_array_unref(account->mixes);
    g_free(account);
}

AllocAccounts *alloc_accounts_new(void)
{
    AllocAccounts *accounts = g_new0(AllocAccounts, 1);
    accounts->by_key = g_hash_table_new_full(nullptr, nullptr, nullptr, account_free);
    accounts->booked = g_ptr_array_new();
    return accounts;
}

void alloc_accounts_free(AllocAccounts *accounts)
{
    g_ptr_array_unref(accounts->booked);
    g_hash_table_unref(accounts->by_key);
    g_free(accounts);
}

static Account *find_account(AllocAccounts *accounts, AllocGain gain)
{
    double rate = gain.bytes * 1000 / MAX(gain.elapsed, 1) / ALLOC_LOWEST_RATE;
    unsigned index = rate < 1 ? 0 : MIN(1 + log2(rate) / 2, RATES - 1);
    void *key = GSIZE_TO_POINTER(hash_mix(GPOINTER_TO_SIZE(gain.owner), index));
    Account *account = g_hash_table_lookup(accounts->by_key, key);
    if (!account) {
        account = g_new(Account, 1);
        *account = (Account){g_ptr_array_new_with_free_func(g_free),
                             g_array_new(false, true, sizeof(AllocMix)), index};
        g_hash_table_insert(accounts->by_key, key, account);
    }
    return account;
}

/* The stretch that this reading ends. */
static Stretch *find_stretch(Account *account, unsigned reading)
{
    GPtrArray *stretches = account->stretches;
    Stretch *stretch = stretches->len ? stretches->pdata[stretches->len - 1] : nullptr;
    if (!stretch || stretch->reading != reading) {
        stretch = g_new0(Stretch, 1);
        stretch->reading = reading;
        g_ptr_array_add(stretches, stretch);
        g_array_set_size(account->mixes, stretches->len);
    }
    return stretch;
}

void alloc_accounts_count(AllocAccounts *accounts, AllocGain gain)
{
    find_stretch(find_account(accounts, gain), gain.reading)->counted += gain.bytes;
}

/* The cost of a hit is known only roughly, and so is the part of a weight that makes up for it. */
static double doubt_of(const AllocSample *sample)
{
    return MAX(sample->dilation - 1, 0) + LEAST_DOUBT;
}

void alloc_accounts_book(AllocAccounts *accounts, AllocGain gain, const GArray *samples,
                         guint index)
{
    const AllocSample *sample = &g_array_index(samples, AllocSample, index);
    Account *account = find_account(accounts, gain);
    Stretch *stretch = find_stretch(account, gain.reading);
    stretch->sampled += sample->bytes * sample->rounding;
    stretch->doubt += sample->bytes * sample->rounding * doubt_of(sample);
    alloc_mix_add(&g_array_index(account->mixes, AllocMix, account->mixes->len - 1), sample);
    g_ptr_array_set_size(accounts->booked, index);
    g_ptr_array_add(accounts->booked, stretch);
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
    const Phase *fullest = nullptr;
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
static void spread_spare(double *spare, unsigned rate, GArray *phases)
{
    double room = 0;
    FOR_EACH_PHASE(phases)
    {
        room += is_near(phase, rate) ? (phase->most_scale - phase->scale) * phase->sampled : 0;
    }
    double spread = MIN(*spare, room);
    FOR_EACH_PHASE(phases)
    {
        if (spread > 0 && is_near(phase, rate))
            phase->scale += (phase->most_scale - phase->scale) * spread / room;
    }
    *spare -= spread;
}

static GArray *scale_phases(AllocAccounts *accounts)
{
    GArray *phases = g_array_sized_new(false, false, sizeof(Phase), RATES);
    GHashTableIter each;
    void *account;
    for (g_hash_table_iter_init(&each, accounts->by_key);
         g_hash_table_iter_next(&each, nullptr, &account);)
        split_into_phases(account, phases);
    double usual = usual_scale(phases);
    FOR_EACH_PHASE(phases)
    {
        if (phase->sampled > 0) {
            /* Code that probes slowed may lack far more than the fullest phase does. */
            phase->most_scale = MOST_SCALE * MAX(usual, 1 + phase->doubt / phase->sampled);
            phase->scale = MIN(phase->counted / phase->sampled, phase->most_scale);
        }
        accounts->spare[phase->rate] += phase->counted - phase->scale * phase->sampled;
    }
    for (unsigned rate = 0; rate < RATES; rate++)
        spread_spare(&accounts->spare[rate], rate, phases);
    return phases;
}

/* What a phase's samples have too little or too much of is shared out by their doubt. */
static double shift_of(const AllocSample *sample, const Phase *phase)
{
    double part = doubt_of(sample) * phase->sampled / phase->doubt;
    return phase->scale > 1 ? 1 + (phase->scale - 1) * part
                            : 1 / (1 + (1 / phase->scale - 1) * part);
}

/* nullptr if the sample is not booked. */
static Phase *phase_of(const AllocAccounts *accounts, const GArray *phases, guint index)
{
    const Stretch *stretch = accounts->booked->pdata[index];
    return stretch ? &g_array_index(phases, Phase, stretch->phase) : nullptr;
}

static void scale_samples(const AllocAccounts *accounts, const GArray *phases, AllocSample *samples)
{
    for (guint i = 0; i < accounts->booked->len; i++) {
        Phase *phase = phase_of(accounts, phases, i);
        if (phase) {
            samples[i].bytes *=
                phase->scale > 0 && phase->doubt > 0 ? shift_of(&samples[i], phase) : 0;
            phase->shifted += samples[i].bytes * samples[i].rounding;
        }
    }
    for (guint i = 0; i < accounts->booked->len; i++) {
        const Phase *phase = phase_of(accounts, phases, i);
        if (phase && phase->shifted > 0)
            samples[i].bytes *= phase->scale * phase->sampled / phase->shifted;
    }
}

double alloc_accounts_settle(AllocAccounts *accounts, GArray *samples, bool last)
{
    g_autoptr(GArray) phases = scale_phases(accounts);
    scale_samples(accounts, phases, (AllocSample *)samples->data);
    g_hash_table_remove_all(accounts->by_key);
    g_ptr_array_set_size(accounts->booked, 0);

    double unseen = 0;
    for (unsigned rate = 0; rate < RATES; rate++) {
        accounts->waited[rate] = accounts->spare[rate] >= 1 ? accounts->waited[rate] + 1 : 0;
        if (last || accounts->waited[rate] > LONGEST_WAIT) {
            unseen += accounts->spare[rate];
            accounts->spare[rate] = accounts->waited[rate] = 0;
        }
    }
    return unseen;
}
