/* What one look has found out about one thread. */
#pragma once

#include "loader/threads/task_list.h"
#include "symres/mono/monitors.h"

typedef struct {
    struct task_snapshot task;
    MonoThread mono; /* empty unless it is attached to the runtime */
    uint64_t look;   /* the same for threads that were seen together; or 0 */
    StackId stack;   /* with LOOK_STACKS */
    bool suspended;  /* for a collection */

    /* With LOOK_LOCKS. A suspended thread is described by the wait that was interrupted. */
    uint64_t futex; /* or 0 */
    bool timed;
    bool native_lock; /* the call is of the plain kind that the C library makes for a mutex */
    GArray *locks;    /* of MonoLock: those of the objects on its stack */
    const MonoLock *awaited; /* one of `locks`, or nullptr */
    uint64_t lock_state;     /* the address of what records the owner of its lock, or 0 */
    pid_t blocker;           /* the thread that holds what it waits for, or that it joins; or 0 */
} ThreadView;
