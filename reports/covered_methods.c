#include "reports/covered_methods.h"

Tally *covered_methods(const Profile *profile)
{
    Tally *methods = tally_new();
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_COVERAGE); i++) {
        Sample sample = profile_sample(profile, EVENT_COVERAGE, i);
        TallyKey key = {.first = profile_stack_frame(profile, sample.stack)};
        tally_at(methods, key)->totals.value |= sample.value != 0;
    }
    return methods;
}
