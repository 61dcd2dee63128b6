/* The kinds of event, and what the fields of a Sample mean for each. */
#pragma once

#include <stdbool.h>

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
    /* value: ns; label: "running", or what the thread waits for; flag IDLE */
    EVENT_WALL,
    /* value: opens; label: path; detail: the error, if it failed; extra: ns held; flag OPEN */
    EVENT_FILE,
    /* value: accesses; label: path asked for; detail: path that exists; peer_stack: where the
     * string was built, or a marker that says why that is unknown; flag REMAPPED */
    EVENT_PATH,
    /* value: 1 if the method ran, else 0; stack: the method alone, with its first line */
    EVENT_COVERAGE,
    /* value: calls; stack: ends in the counted method */
    EVENT_CALLS,
    /* value: live bytes; count: objects; label: class; stack: path from a root */
    EVENT_HEAP,
    /* value: 1; stack waited for lock `label` while holding `detail`, and peer_stack, on
     * peer_thread, did the reverse */
    EVENT_INVERSION,
    EVENT_KINDS,
} EventKind;

const char *event_name(EventKind event); /* "cpu" */
bool event_from_name(const char *name, EventKind *event);
