/* The waits for monitors that a recording's start or end cuts through, and no probe sees. */
#pragma once

#include "bpf/lock.h"
#include "loader/threads/task_list.h"

/* Tells BPF of the threads that are waiting already, as if they had begun at `since`. */
void lock_waiters_adopt(Recorder *recorder, Process *process, uint64_t since);

/* The waits that are going on, up to `now`, as struct lock_record. */
GArray *lock_waiters_list(Recorder *recorder, Process *process, uint64_t now);
