/*
 * Binary segmentation. A series is cut where the means of its two sides differ by far more than
 * its windows vary within a side. Code that alternates faster than the windows come gives mixes
 * that vary, but in no order, and so stays in one phase.
 */
#include "symres/mono/alloc/phases.h"

#include "bpf/shared.h"

enum {
    FEWEST_WINDOWS = 4, /* with samples, on each side */
    /* The F statistic that makes a cut. One stray window among the fewest gives under 16. */
    LEAST_CONTRAST = 18,
    RECENT_WINDOWS = 8,
};

#define LOW_VARIETY 0.03 /* as if three shares each strayed by 10 points */

typedef struct {
    double sums[ALLOC_MIX_BINS];
    double squares;
    unsigned windows;
} Side;

void alloc_mix_add(AllocMix *mix, const AllocSample *sample)
{
    const char *name = sample->object.name; /* its address would differ from run to run */
    uint64_t hash = hash_mix(hash_mix(1, sample->stack), name ? g_str_hash(name) : 0);
    mix->bins[hash % ALLOC_MIX_BINS]++;
    mix->samples++;
}

/* `sign` is 1 to add the mix, and -1 to take it out. */
static void change_side(Side *side, const AllocMix *mix, int sign)
{
    if (!mix->samples)
        return;
    side->windows += sign;
    for (size_t bin = 0; bin < ALLOC_MIX_BINS; bin++) {
        double share = mix->bins[bin] / mix->samples;
        side->sums[bin] += sign * share;
        side->squares += sign * share * share;
    }
}

/* The sum of the squared distances of its windows from their mean. */
static double scatter(const Side *side)
{
    double explained = 0;
    for (size_t bin = 0; bin < ALLOC_MIX_BINS; bin++)
        explained += side->sums[bin] * side->sums[bin] / side->windows;
    return side->squares - explained;
}

/* `count` if there is none. */
static size_t find_cut(const AllocMix *mixes, size_t count)
{
    Side before = {}, after = {};
    for (size_t i = 0; i < count; i++)
        change_side(&after, &mixes[i], 1);
    unsigned windows = after.windows;
    if (windows < 2 * FEWEST_WINDOWS)
        return count;
    double whole = scatter(&after), least = whole;
    size_t cut = count;
    for (size_t i = 0; after.windows >= FEWEST_WINDOWS; i++) {
        if (before.windows >= FEWEST_WINDOWS && scatter(&before) + scatter(&after) < least) {
            least = scatter(&before) + scatter(&after);
            cut = i;
        }
        change_side(&before, &mixes[i], 1);
        change_side(&after, &mixes[i], -1);
    }
    return (whole - least) * (windows - 2) > LEAST_CONTRAST * least + 1e-6 ? cut : count;
}

size_t alloc_phase_length(const AllocMix *mixes, size_t count)
{
    for (size_t cut; (cut = find_cut(mixes, count)) < count;)
        count = cut;
    return count;
}

void alloc_variety_add(AllocVariety *variety, const AllocMix *mix)
{
    variety->windows++;
    double weight = 1.0 / MIN(variety->windows, RECENT_WINDOWS);
    double distance = 0, chance = 0;
    for (size_t bin = 0; bin < ALLOC_MIX_BINS; bin++) {
        double usual = variety->usual[bin], step = mix->bins[bin] / mix->samples - usual;
        distance += step * step;
        chance += usual * (1 - usual) / mix->samples;
        variety->usual[bin] += step * weight;
    }
    if (variety->windows > 1)
        variety->excess += (distance - chance - variety->excess) * weight;
}

bool alloc_variety_is_low(const AllocVariety *variety)
{
    return variety->windows >= RECENT_WINDOWS && variety->excess < LOW_VARIETY;
}
