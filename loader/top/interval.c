#include "loader/top/interval.h"

#include <math.h>

enum {
    RARE_PER_SECOND = 10
};

static IntervalEvent sum_event(Profile *names, const Profile *profile, EventKind event)
{
    CallTreeShape shape = {BY_METHOD, .threads = true, .labels = true, .without_idle = true};
    g_autoptr(CallTree) tree = call_tree_new(names, profile, event, shape);
    g_auto(CallTreeSums) sums = call_tree_sums(tree);
    IntervalEvent sum = {*call_tree_totals(tree), tally_new(), g_steal_pointer(&sums.calls)};
    for (size_t i = 0; i < tally_count(call_tree_leaves(tree)); i++) {
        const TallyRow *leaf = tally_row(call_tree_leaves(tree), i);
        tally_at(sum.leaves, leaf->key)->totals = leaf->totals;
    }
    return sum;
}

Interval *interval_new(const Profile *profile, uint64_t duration)
{
    Interval *interval = g_new(Interval, 1);
    *interval = (Interval){duration, .names = profile_new()};
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        if (profile_sample_count(profile, event))
            interval->events[event] = sum_event(interval->names, profile, event);
    }
    return interval;
}

void interval_free(Interval *interval)
{
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        g_clear_pointer(&interval->events[event].leaves, tally_free);
        g_clear_pointer(&interval->events[event].calls, tally_free);
    }
    profile_free(interval->names);
    g_free(interval);
}

double interval_span_seconds(IntervalSpan span)
{
    uint64_t duration = 0;
    for (size_t i = 0; i < span.count; i++)
        duration += span.intervals[i]->duration;
    return duration / 1e9;
}

Totals interval_span_totals(IntervalSpan span, EventKind event)
{
    Totals totals = {};
    for (size_t i = 0; i < span.count; i++)
        totals_add(&totals, &span.intervals[i]->events[event].totals);
    return totals;
}

Cell interval_rate(Unit unit, double amount, double seconds)
{
    if (unit == UNIT_COUNT && amount && amount < RARE_PER_SECOND * seconds)
        return cell_ratio(nullptr, nullptr, amount, seconds);
    return cell_amount(nullptr, nullptr, unit, llround(amount / seconds));
}
