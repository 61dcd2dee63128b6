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

/* `stack` is in the process's current Profile. `system_call` is negative if there is none. */
WaitReason wait_reason_find(const Process *process, StackId stack, long system_call);
