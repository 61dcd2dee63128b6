/* Which thread a sleeping thread depends on. It serves one look, and reads only what is asked. */
#pragma once

#include "loader/threads/thread_view.h"

typedef struct Blockers Blockers;

/* Borrows all three. `tasks` is from task_list_read. */
Blockers *blockers_new(Process *process, Memory *memory, const GArray *tasks);
void blockers_free(Blockers *blockers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blockers, blockers_free)

/* The owner of the lock that it waits for, read from `memory`, or the thread it joins; or 0. */
pid_t blockers_find(Blockers *blockers, Memory *memory, const ThreadView *view);
