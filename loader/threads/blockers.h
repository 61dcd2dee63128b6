/* Which thread a sleeping thread depends on. It serves one look, and reads only what is asked. */
#pragma once

#include "loader/threads/thread_view.h"

typedef struct Blockers Blockers;

/* Borrows all three. `tasks` is from task_list_read. */
Blockers *blockers_new(Process *process, Memory *memory, const GArray *tasks);
void blockers_free(Blockers *blockers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blockers, blockers_free)

/* The owner of the monitor or native mutex that it waits for, or the thread it joins; or 0. */
pid_t blockers_find(Blockers *blockers, const ThreadView *view);

/* The owner of the System.Threading.Mutex behind `futex`, or 0. `words` is the waiter's stack. */
pid_t blockers_find_mutex_owner(Blockers *blockers, const GArray *words, uint64_t futex);
