/* The sections of a heap snapshot, and of the diff of two. */
#pragma once

#include "reports/summary/event_section.h"

void summarise_heap(const EventSection *at);
void compare_heap(SummarySection *section, const Report *before, const Report *after,
                  EventKind event);

/* The frame at which a path starts, or 0 for no path. */
FrameId heap_path_root(const Profile *profile, StackId path);

/* Each name in a group of figures once, in the order recorded. The profile owns them. */
GPtrArray *heap_figure_names(const Profile *profile, const char *group);
