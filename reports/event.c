#include "reports/event.h"

#include <glib.h>
#include <string.h>

static const EventType types[EVENT_KINDS] = {
    [EVENT_CPU] = {"cpu", "CPU", UNIT_COUNT, .value_noun = "samples"},
    [EVENT_ALLOC] = {"alloc", "Allocations", UNIT_BYTES, "bytes", "objects", "Class",
                     .label_is_leaf = true},
    [EVENT_LOCK] = {"lock", "Lock contention", UNIT_NANOSECONDS, "waited", "waits", "Lock",
                    .label_is_leaf = true},
    [EVENT_GC] = {"gc", "Garbage collection", UNIT_NANOSECONDS, "paused", "collections",
                  "Generation", .label_is_leaf = true},
    [EVENT_JIT] = {"jit", "JIT compiler", UNIT_NANOSECONDS, "compiling", .count_noun = "methods"},
    [EVENT_EXCEPTION] = {"exception", "Exceptions", UNIT_COUNT, "throws", NULL, "Class",
                         .label_is_leaf = true},
    [EVENT_WALL] = {"wall", "Wall time", UNIT_NANOSECONDS, "elapsed", .label_noun = "Reason"},
    [EVENT_FILE] = {"file", "Files", UNIT_COUNT, "opens", NULL, "Path", .label_is_leaf = true},
    [EVENT_PATH] = {"path", "Windows paths", UNIT_COUNT, "accesses", NULL, "Path",
                    .label_is_leaf = true},
    [EVENT_COVERAGE] = {"coverage", "Coverage", UNIT_COUNT, "ran", .is_snapshot = true},
    [EVENT_CALLS] = {"calls", "Calls", UNIT_COUNT, .value_noun = "calls"},
    [EVENT_HEAP] = {"heap", "Live heap", UNIT_BYTES, "bytes", "objects", "Class",
                    .label_is_leaf = true, .is_snapshot = true},
    [EVENT_INVERSION] = {"inversion", "Lock order inversions", UNIT_COUNT, "inversions", NULL,
                         "Lock", .label_is_leaf = true, .is_snapshot = true},
};

const char *unit_name(Unit unit)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_NANOSECONDS] = "nanoseconds"};
    return names[unit];
}

const EventType *event_type(EventKind event)
{
    return &types[event];
}

const char *event_name(EventKind event)
{
    return types[event].name;
}

bool event_from_name(const char *name, EventKind *event)
{
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        if (!strcmp(types[kind].name, name)) {
            *event = kind;
            return true;
        }
    }
    return false;
}

char *event_list(uint32_t events)
{
    GString *list = g_string_new(NULL);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        if (events & 1U << event)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", event_name(event));
    }
    return g_string_free(list->len ? list : g_string_append(list, "nothing"), false);
}
