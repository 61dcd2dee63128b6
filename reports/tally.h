/* Sums samples under keys of the caller's choice, and ranks the sums. */
#pragma once

#include "reports/profile.h"

typedef struct {
    uint64_t value, count, extra;
    uint64_t longest;      /* the greatest value of one occurrence */
    uint64_t observations; /* the samples summed */
    uint64_t estimates;    /* those of them that were scaled up */
    double variance;       /* of `value`, were the observations to arrive at random */
} Totals;

/* The value of the one occurrence that was seen, before any scaling. */
uint64_t sample_own_value(const Sample *sample);

void totals_add_sample(Totals *totals, const Sample *sample);
void totals_add(Totals *totals, const Totals *more);

/* Ids or flags. Leave the unused ones 0. */
typedef struct {
    uint32_t first, second, third, fourth;
} TallyKey;

typedef struct {
    TallyKey key;
    Totals totals;
    uint32_t note; /* the caller's own */
} TallyRow;

typedef struct Tally Tally;

Tally *tally_new(void);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* The key's row, added if it is new. Valid until the next addition. */
TallyRow *tally_at(Tally *tally, TallyKey key);

static inline void tally_add(Tally *tally, uint32_t first, uint32_t second, const Sample *sample)
{
    totals_add_sample(&tally_at(tally, (TallyKey){first, .second = second})->totals, sample);
}

/* As tally_add. Gives a number for the pair, also its row's note, under which to tally its parts.
 */
uint32_t tally_add_numbered(Tally *tally, uint32_t first, uint32_t second, const Sample *sample);

/* The key's row, or one of zeros. */
const TallyRow *tally_find(const Tally *tally, TallyKey key);

/* In order of arrival, from 0. */
size_t tally_count(const Tally *tally);
TallyRow *tally_row(const Tally *tally, size_t index);

/* Every TallyRow, by falling value; equals stay in order of arrival. */
GPtrArray *tally_ranked(const Tally *tally);

/* Every TallyRow, by rising `key.first` and then by falling value: the parts of each whole. */
GPtrArray *tally_grouped(const Tally *tally);

/* The run of `grouped` whose `key.first` is `first`. */
TallyRow **tally_group(const GPtrArray *grouped, uint32_t first, size_t *count);
