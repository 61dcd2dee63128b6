/* The kinds of event, and what the fields of a Sample mean for each. */
#pragma once

#include <stdint.h>

/*
 * The numbers are stored in recordings. A field that is not mentioned is 0. `time` is when the
 * event began. `count` is how many occurrences the sample stands for.
 */
typedef enum {
    /* value: timer samples */
    EVENT_CPU,
    /* value: bytes; count: objects; label: class; stack: may be [caller not sampled] */
    EVENT_ALLOC,
    /* value: ns waited; label: class; peer_thread: owner; peer_stack: the owner's stack */
    EVENT_LOCK,
    /* value: ns paused; label: generation; extra: ns taken to stop the world; count: collections
     * that this pause finished */
    EVENT_GC,
    /* value: ns compiling, less nested compiles; stack: the method alone; extra: bytes of code */
    EVENT_JIT,
    /* value: throws; label: class */
    EVENT_EXCEPTION,
    /* value: ns; label: WALL_RUNNING, WALL_QUEUED, or what the thread waits for; flag IDLE */
    EVENT_WALL,
    /* value: opens; label: path; detail: the error, if it failed; extra: ns held; peer_thread and
     * peer_stack: who closed it; flags OPEN and FINALIZED */
    EVENT_FILE,
    /* value: accesses; label: path asked for; detail: path that exists; peer_stack: where the
     * string was built, or a marker that says why that is unknown; flag REMAPPED */
    EVENT_PATH,
    /* value: 1 if the method ran, else 0; stack: the method alone, with its first line */
    EVENT_COVERAGE,
    /* value: calls; stack: ends in the counted method */
    EVENT_CALLS,
    /* value: live bytes; count: objects; label: class; stack: a root, then the holders; extra:
     * retained bytes, which add up over a class; detail: "shared" if other roots reach them too */
    EVENT_HEAP,
    /* value: 1; stack waited for lock `label` while holding `detail`, and peer_stack, on
     * peer_thread, did the reverse */
    EVENT_INVERSION,
    EVENT_KINDS,
} EventKind;

#define WALL_RUNNING "running"
#define WALL_QUEUED "waiting for a CPU"

typedef enum {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_NANOSECONDS,
} Unit;

const char *unit_name(Unit unit); /* "bytes" */

/* What a format needs to show an event without knowing which it is. */
typedef struct {
    const char *name, *title;
    const char *value_noun; /* "samples", "bytes" */
    const char *count_noun; /* "objects"; nullptr where `count` says no more than `value` */
    const char *label_noun; /* "Class"; nullptr where there is no label */
    Unit unit;              /* of `value` */
    bool label_is_leaf;     /* in a flame graph, the label stands on top of the stack */
    bool is_snapshot;       /* a state, not a flow: dividing it by the duration means nothing */
} EventType;

const EventType *event_type(EventKind event);
const char *event_name(EventKind event); /* "cpu" */
bool event_from_name(const char *name, EventKind *event);

/* "cpu, alloc", from a bit set. Free it with g_free. */
char *event_list(uint32_t events);
