/*
 * One consistent look at the threads of a process that are not running, taken without stopping it.
 * The threads are listed, their memory is read, and they are listed again. Those that did not run
 * in between are kept: all that is said of them was true at one and the same moment.
 */
#pragma once

#include "loader/threads/task_list.h"
#include "symres/mono/monitors.h"

typedef struct {
    struct task_snapshot task;
    MonoThread mono; /* empty unless it is attached to the runtime */
    uint64_t look;   /* the same for threads that were seen together */
    StackId stack;   /* with LOOK_STACKS */
    bool suspended;  /* for a collection */

    /* With LOOK_LOCKS. A suspended thread is described by the wait that was interrupted. */
    uint64_t futex; /* or 0 */
    bool timed;
    bool native_lock; /* the call is of the plain kind that the C library makes for a mutex */
    GArray *locks;    /* of MonoLock: those of the objects on its stack */
    const MonoLock *awaited; /* one of `locks`, or NULL */
    pid_t blocker;           /* the thread that holds what it waits for, or that it joins; or 0 */
} ThreadView;

void thread_view_free(ThreadView *view);

typedef enum {
    LOOK_STACKS = 1 << 0,
    LOOK_LOCKS = 1 << 1,
} LookFlags;

typedef bool (*LookFilter)(const struct task_snapshot *task, void *data);

/* The threads that pass `filter` and hold still, as ThreadView, by rising tid. */
GPtrArray *look_at_threads(Recorder *recorder, Process *process, LookFlags flags, LookFilter filter,
                           void *data);

/* A LookFilter whose data is a GHashTable that holds tids. */
bool look_is_listed(const struct task_snapshot *task, void *tids);

/* A thread that was sampled as it ran, with the locks that it holds now. */
ThreadView *look_at_sample(Recorder *recorder, Process *process, const struct task_snapshot *task,
                           const struct task_sample *sample);
