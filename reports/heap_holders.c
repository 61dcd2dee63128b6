#include "reports/heap_holders.h"

#include "reports/patterns.h"

#include <string.h>

typedef struct {
    const Profile *profile;
    char *name;
    bool exact;
} Selection;

static bool is_called(const char *class_name, const char *name)
{
    if (!g_str_has_suffix(class_name, name))
        return false;
    size_t start = strlen(class_name) - strlen(name);
    return !start || class_name[start - 1] == '.' || class_name[start - 1] == '/';
}

static bool is_selected(Sample *sample, void *context)
{
    const Selection *selection = context;
    const char *class_name = profile_string(selection->profile, sample->label);
    return selection->exact ? is_called(class_name, selection->name)
                            : patterns_match((char *[]){selection->name, nullptr}, class_name);
}

void heap_holders_select(Profile *profile, char *name)
{
    Selection selection = {profile, name, false};
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_HEAP) && !selection.exact; i++)
        selection.exact =
            is_called(profile_string(profile, profile_sample(profile, EVENT_HEAP, i).label), name);
    profile_edit_samples(profile, EVENT_HEAP, is_selected, &selection);
}
