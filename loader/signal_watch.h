/* The signals that end a recording, as a descriptor. Those for a launched program are passed on. */
#pragma once

#include <signal.h>

typedef struct {
    int fd;
    sigset_t original_mask;
    unsigned stop_requests;
} SignalWatch;

/* Call it before any thread is made. */
void signal_watch_begin(SignalWatch *watch, bool launching);

/*
 * Reads what has come, and passes on to `child`, unless that is 0, what it has not had itself.
 * With no child, a second Ctrl-C then kills us at once. Gives whether recording should stop.
 */
bool signal_watch_read(SignalWatch *watch, pid_t child);
