/* Why a thread is blocked, from its stack and its system call. */
#pragma once

#include "loader/process.h"

/* The reasons that other evidence than the stack can give too. */
#define WAIT_MONITOR "monitor"
#define WAIT_GC "GC"

typedef struct {
    const char *name; /* "sleep", "SemaphoreSlim", "network I/O" */
    bool idle;        /* a thread of the pool or the runtime, with no work to do */
} WaitReason;

/* `stack` is in the process's current Profile. `system_call` may be one of the negative numbers in
 * task.h.
 */
WaitReason wait_reason_find(const Process *process, StackId stack, long system_call);

/* Whether the stack is inside a wait that can be part of a deadlock. */
bool wait_reason_has_owner(const Process *process, StackId stack);
