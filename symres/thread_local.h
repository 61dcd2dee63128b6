/* Another process's thread-local storage, found by reading alone. */
#pragma once

#include "bpf/task_slot.h"
#include "symres/memory.h"

/* The thread pointer of `tid`, which is its fs base and its pthread_t; 0 if unknown. */
uint64_t thread_local_pointer(Memory *memory, pid_t tid);

typedef bool (*ThreadLocalTest)(uint64_t value, void *data);

/* Finds the `__thread` variable or pthread key whose value, in this thread, passes `test`. */
bool thread_local_find(Memory *memory, uint64_t thread_pointer, ThreadLocalTest test, void *data,
                       struct task_slot *slot);

/* The slot's value in any thread of the same process, or 0. */
uint64_t thread_local_read(Memory *memory, const struct task_slot *slot, uint64_t thread_pointer);
