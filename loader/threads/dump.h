/* Every thread of a process, running or not, and the deadlocks among them. */
#pragma once

#include "loader/session.h"
#include "loader/threads/look.h"
#include "loader/threads/wait_reason.h"

typedef struct {
    Process *process;
    GPtrArray *threads;   /* of ThreadView, by rising tid */
    GPtrArray *deadlocks; /* each a GPtrArray of those, in which each waits for the next */
} ThreadDump;

/* The session must have the group of programs called "task". */
ThreadDump *thread_dump_take(Session *session, Process *process, GError **error);
void thread_dump_free(ThreadDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadDump, thread_dump_free)

const ThreadView *thread_dump_find(const ThreadDump *dump, pid_t tid); /* or nullptr */

/* Its managed name, "main", the kernel's name for a native thread, or "". Not safe for a terminal.
 */
const char *thread_dump_name(const ThreadDump *dump, const ThreadView *view);

/* "running", "runnable", "blocked", "uninterruptible" or "stopped". */
const char *thread_dump_state(const ThreadView *view);

/* The name is nullptr if it is not waiting. */
WaitReason thread_dump_reason(const ThreadDump *dump, const ThreadView *view);

/* The locks that it owns, as borrowed MonoLock. */
GPtrArray *thread_dump_held(const ThreadView *view);

const char *thread_dump_class(const ThreadDump *dump, const MonoLock *lock);

/* Threads with the same stack and reason. */
typedef struct {
    GPtrArray *threads;
    StackId stack;
    WaitReason reason;
    bool blocks_others;
} ThreadGroup;

/* Some or all of its threads as ThreadGroup, the most telling first. */
GPtrArray *thread_dump_groups(const ThreadDump *dump, const GPtrArray *threads);

/* Unless `all`, a large group's plain members are counted rather than listed. */
char *thread_dump_text(const ThreadDump *dump, bool all);
char *thread_dump_json(const ThreadDump *dump);
