/* The kernel's view of a process's threads. It needs the program `task_list` to be loaded. */
#pragma once

#include "bpf/task.h"
#include "loader/source.h"

/* For a source's `prepare`. */
bool task_list_prepare(Recorder *recorder, void *state, GError **error);

/* Of struct task_snapshot, by rising tid. Empty once the process has gone. */
GArray *task_list_read(const Recorder *recorder, pid_t pid);

const struct task_snapshot *task_list_find(const GArray *tasks, pid_t tid);
