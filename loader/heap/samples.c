#include "loader/heap/samples.h"

#include "reports/grouping.h"
#include "reports/heap_figures.h"
#include "reports/tally.h"
#include "symres/mono/heap/census.h"

#include <string.h>

static StackId add_step(Profile *profile, StackId path, const char *step)
{
    if (!step)
        return path;
    FrameId frame = grouping_marker(profile, step);
    bool omits_again =
        path && frame == profile_stack_frame(profile, path) && !strcmp(step, HEAP_STEPS_OMITTED);
    return omits_again ? path : profile_add_stack(profile, path, frame);
}

/* Groups may share a path and a class, as those of two domains or of minor paths do. */
static void add_tally(Tally *sums, TallyKey key, const HeapTally *tally)
{
    if (tally->objects)
        totals_add(
            &tally_at(sums, key)->totals,
            &(Totals){.value = tally->bytes, .count = tally->objects, .extra = tally->retained});
}

void heap_samples_add(Profile *profile, ThreadId thread, const HeapGraph *graph)
{
    const GArray *groups = heap_paths_groups(graph->paths);
    g_autofree HeapCensusRow *rows = heap_census(graph);
    g_autofree StackId *paths = g_new0(StackId, groups->len);
    g_autoptr(Tally) sums = tally_new();
    StringId shared = profile_add_string(profile, HEAP_DETAIL_SHARED);
    for (guint i = 1; i < groups->len; i++) {
        const HeapGroup *group = &g_array_index(groups, HeapGroup, i);
        paths[i] = add_step(profile, paths[group->parent],
                            rows[i].minor ? HEAP_STEPS_OMITTED : group->step);
        StringId label = group->type ? profile_add_string(profile, group->type->name) : 0;
        add_tally(sums, (TallyKey){paths[i], label, 0, 0}, &rows[i].own);
        add_tally(sums, (TallyKey){paths[i], label, shared, 0}, &rows[i].shared);
    }
    for (size_t i = 0; i < tally_count(sums); i++) {
        const TallyRow *row = tally_row(sums, i);
        profile_add_sample(profile, EVENT_HEAP,
                           &(Sample){.value = row->totals.value,
                                     .count = row->totals.count,
                                     .extra = row->totals.extra,
                                     .thread = thread,
                                     .stack = row->key.first,
                                     .label = row->key.second,
                                     .detail = row->key.third});
    }
}
