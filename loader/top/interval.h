/* What happened between two refreshes of the live view. It needs nothing of the Profile it saw. */
#pragma once

#include "reports/call_tree.h"
#include "reports/summary/cell.h"

/* A call tree whose roots are threads, and whose leaves are labels where the event has them. */
typedef struct {
    Totals totals;
    Tally *leaves;
    Tally *calls; /* as in CallTreeSums */
} IntervalEvent;

typedef struct {
    uint64_t duration;
    Profile *names;
    IntervalEvent events[EVENT_KINDS]; /* zeros for one with no sample */
} Interval;

/* From all the samples that `profile` holds. */
Interval *interval_new(const Profile *profile, uint64_t duration);
void interval_free(Interval *interval);

/* Some intervals in a row, the newest last. */
typedef struct {
    Interval *const *intervals;
    size_t count;
} IntervalSpan;

double interval_span_seconds(IntervalSpan span);
Totals interval_span_totals(IntervalSpan span, EventKind event);

/* An amount a second. A rare event gets decimals, or it would round to none. */
Cell interval_rate(Unit unit, double amount, double seconds);
