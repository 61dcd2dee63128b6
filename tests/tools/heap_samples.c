/* Prints a heap snapshot's figures, notices and samples, one to a line, with tabs between fields.
 */
#include "reports/call_tree.h"
#include "reports/recording.h"

#include <inttypes.h>
#include <stdio.h>

static void print_sample(const Profile *profile, const Sample *sample)
{
    printf("sample\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s", sample->count, sample->value,
           sample->extra, profile_string(profile, sample->detail),
           profile_string(profile, sample->label));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(FrameId));
    call_tree_path(profile, sample->stack, frames);
    for (guint i = 0; i < frames->len; i++)
        printf("\t%s",
               profile_string(profile,
                              profile_frame(profile, g_array_index(frames, FrameId, i))->name));
    putchar('\n');
}

int main(int argc, char **argv)
{
    g_autoptr(Profile) profile = profile_new();
    if (argc != 2 || !recording_read(profile, argv[1], nullptr))
        return 1;
    size_t count;
    const ProfileFigure *figures = profile_figures(profile, &count);
    for (size_t i = 0; i < count; i++)
        printf("figure\t%s\t%s\t%" PRIu64 "\n", profile_string(profile, figures[i].group),
               profile_string(profile, figures[i].name), figures[i].value);
    const StringId *notices = profile_notices(profile, &count);
    for (size_t i = 0; i < count; i++)
        printf("notice\t%s\n", profile_string(profile, notices[i]));
    for (size_t i = 0; i < profile_sample_count(profile, EVENT_HEAP); i++) {
        Sample sample = profile_sample(profile, EVENT_HEAP, i);
        print_sample(profile, &sample);
    }
    return 0;
}
