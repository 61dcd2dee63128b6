/*
 * One consistent look at the threads of a process that are not running, taken without stopping it.
 * The threads are listed, their memory is read, and they are listed again. Those that did not run
 * in between are kept: all that is said of them was true at one and the same moment.
 */
#pragma once

#include "loader/threads/thread_view.h"

void thread_view_free(ThreadView *view);

typedef enum {
    LOOK_STATE_ONLY = 0,
    LOOK_STACKS = 1 << 0,
    LOOK_LOCKS = 1 << 1,
} LookFlags;

typedef bool (*LookFilter)(const struct task_snapshot *task, void *data);

/* The threads that pass `filter` and hold still, as ThreadView, by rising tid. */
GPtrArray *look_at_threads(Recorder *recorder, Process *process, LookFlags flags, LookFilter filter,
                           void *data);

/*
 * The same with stacks and locks, for the threads in `tids` that have a view in `views`, by tid.
 * They need hold still only while their stacks and the locks that they last waited for are copied,
 * which fits between back-to-back collections. A view's `look` is 0 if it waits for another lock.
 */
GPtrArray *look_again(Recorder *recorder, Process *process, GHashTable *views, GHashTable *tids);

/* A LookFilter whose data is a GHashTable that holds tids. */
bool look_is_listed(const struct task_snapshot *task, void *tids);

/* A thread that was sampled as it ran, with the locks that it holds now. */
ThreadView *look_at_sample(Recorder *recorder, Process *process, const struct task_snapshot *task,
                           const struct task_sample *sample);
