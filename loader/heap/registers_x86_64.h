/* The registers of a thread that ptrace has stopped. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
    REGISTER_WORDS = 15 + 32, /* the general ones, and two in each SSE register */
    STACK_RED_ZONE = 128,     /* bytes below the stack pointer that a function may use */
};

typedef struct {
    uint64_t pc, sp, thread_pointer;
    uint64_t words[REGISTER_WORDS];
    long interrupted_call; /* the system call that is about to fail with EINTR, or -1 */
} ThreadRegisters;

bool thread_registers_read(pid_t tid, ThreadRegisters *registers);

/* Has the interrupted call start again, unless a signal handler runs first. */
void thread_registers_restart_call(pid_t tid);
