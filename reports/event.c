#include "reports/event.h"

#include <glib.h>
#include <string.h>

static const EventType types[EVENT_KINDS] = {
    [EVENT_CPU] = {"cpu", "CPU", "samples", nullptr, nullptr, .unit = UNIT_COUNT},
    [EVENT_ALLOC] = {"alloc", "Allocations", "bytes", "objects", "Class", .unit = UNIT_BYTES,
                     .label_is_leaf = true},
    [EVENT_LOCK] = {"lock", "Lock contention", "waited", "waits", "Lock", .unit = UNIT_NANOSECONDS,
                    .label_is_leaf = true},
    [EVENT_GC] = {"gc", "Garbage collection", "paused", "collections", "Generation",
                  .unit = UNIT_NANOSECONDS, .label_is_leaf = true},
    [EVENT_JIT] = {"jit", "JIT compiler", "compiling", "methods", nullptr,
                   .unit = UNIT_NANOSECONDS},
    [EVENT_EXCEPTION] = {"exception", "Exceptions", "throws", nullptr, "Class", .unit = UNIT_COUNT,
                         .label_is_leaf = true},
    [EVENT_WALL] = {"wall", "Wall time", "elapsed", nullptr, "Reason", .unit = UNIT_NANOSECONDS},
    [EVENT_FILE] = {"file", "Files", "opens", nullptr, "Path", .unit = UNIT_COUNT,
                    .label_is_leaf = true},
    [EVENT_PATH] = {"path", "Windows paths", "accesses", nullptr, "Path", .unit = UNIT_COUNT,
                    .label_is_leaf = true},
    [EVENT_COVERAGE] = {"coverage", "Coverage", "ran", nullptr, nullptr, .unit = UNIT_COUNT,
                        .is_snapshot = true},
    [EVENT_CALLS] = {"calls", "Calls", "calls", nullptr, nullptr, .unit = UNIT_COUNT},
    [EVENT_HEAP] = {"heap", "Live heap", "bytes", "objects", "Class", .unit = UNIT_BYTES,
                    .label_is_leaf = true, .is_snapshot = true},
    [EVENT_INVERSION] = {"inversion", "Lock order inversions", "inversions", nullptr, "Lock",
                         .unit = UNIT_COUNT, .label_is_leaf = true, .is_snapshot = true},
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
    GString *list = g_string_new(nullptr);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        if (events & 1U << event)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", event_name(event));
    }
    return g_string_free(list->len ? list : g_string_append(list, "nothing"), false);
}
