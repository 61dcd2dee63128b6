/* Holds counted bytes beside the samples that stand for them, and scales those to match. */
#pragma once

#include "symres/mono/alloc/sample.h"

enum {
    ALLOC_LOWEST_RATE = 32 /* bytes a microsecond; up to about here, nothing is missed */
};

typedef struct AllocAccounts AllocAccounts;

/* What a thread, or a group of them, has allocated in the time that a reading ends. */
typedef struct {
    const void *owner;
    unsigned reading;
    uint64_t elapsed;
    double bytes;
} AllocGain;

AllocAccounts *alloc_accounts_new(void);
void alloc_accounts_free(AllocAccounts *accounts);

void alloc_accounts_count(AllocAccounts *accounts, AllocGain gain);

/* The AllocSample at `index`, which is later than all booked before, stands for some of `gain`. */
void alloc_accounts_book(AllocAccounts *accounts, AllocGain gain, const GArray *samples,
                         guint index);

/* Scales the samples that were booked, and starts afresh. Gives the bytes that none could stand for
 * and that have waited too long for later ones, or all of those if this is the `last` time. */
double alloc_accounts_settle(AllocAccounts *accounts, GArray *samples, bool last);
