#include "loader/top/view.h"

#include <glib.h>

static const View views[] = {
    {"Methods", "Method", EVENT_CPU,
     .columns = {{"Self", EVENT_CPU, FIGURE_SHARE},
                 {"Total", EVENT_CPU, FIGURE_TOTAL},
                 {"Of a core", EVENT_CPU, FIGURE_CORE}}},
    {"Allocations", "Class", EVENT_ALLOC,
     .columns = {{"Bytes/s", EVENT_ALLOC, FIGURE_RATE},
                 {"Objects/s", EVENT_ALLOC, FIGURE_COUNT_RATE},
                 {"Share", EVENT_ALLOC, FIGURE_SHARE}}},
    {"Locks", "Class", EVENT_LOCK,
     .columns = {{"Waited/s", EVENT_LOCK, FIGURE_RATE},
                 {"Waits/s", EVENT_LOCK, FIGURE_COUNT_RATE},
                 {"Longest", EVENT_LOCK, FIGURE_LONGEST}}},
    {"Threads", "Thread", EVENT_CPU, .by_thread = true,
     .columns = {{"Of a core", EVENT_CPU, FIGURE_CORE},
                 {"Bytes/s", EVENT_ALLOC, FIGURE_RATE},
                 {"Waited/s", EVENT_LOCK, FIGURE_RATE}}},
    {"Exceptions", "Class", EVENT_EXCEPTION,
     .columns = {{"Throws/s", EVENT_EXCEPTION, FIGURE_RATE},
                 {"Share", EVENT_EXCEPTION, FIGURE_SHARE}}},
    {"Wall", "Method", EVENT_WALL,
     .columns = {{"Total", EVENT_WALL, FIGURE_TOTAL}, {"Self", EVENT_WALL, FIGURE_SHARE}}},
    {"Files", "Path", EVENT_FILE,
     .columns = {{"Opens/s", EVENT_FILE, FIGURE_RATE}, {"Share", EVENT_FILE, FIGURE_SHARE}}},
    {"Calls", "Method", EVENT_CALLS,
     .columns = {{"Calls/s", EVENT_CALLS, FIGURE_RATE}, {"Share", EVENT_CALLS, FIGURE_SHARE}}},
};

const View *view_at(uint32_t events, size_t index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (events & 1U << views[i].event && !index--)
            return &views[i];
    }
    return nullptr;
}
