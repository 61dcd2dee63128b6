/* Reading a thread's system call from its registers, for BPF and user space alike. */
#pragma once

#include "bpf/registers_x86_64.h"

#include <asm/unistd_64.h>

enum {
    REG_FUTEX_ADDRESS = CPU_RDI,
    REG_FUTEX_OPERATION = CPU_RSI,
    REG_FUTEX_COUNT = CPU_RDX, /* of the threads to wake */
    REG_FUTEX_TIMEOUT = CPU_R10,
    REG_SYSTEM_CALL = CPU_RAX, /* its number before, and its result after */

    SYSTEM_CALL_INSTRUCTION = 0x050f,
    SYSTEM_CALL_INSTRUCTION_SIZE = 2,
};

/* Commands from linux/futex.h. glibc's mutexes use the first, its other waits the second. */
enum {
    FUTEX_COMMAND_MASK = 0x7f,
    FUTEX_COMMAND_WAIT = 0,
    FUTEX_COMMAND_WAIT_BITSET = 9,
};

/* A timed wait goes on under another number after the process has been stopped. */
static inline int is_futex_wait(long system_call, unsigned long operation)
{
    unsigned command = operation & FUTEX_COMMAND_MASK;
    return (system_call == __NR_futex || system_call == __NR_restart_syscall) &&
           (command == FUTEX_COMMAND_WAIT || command == FUTEX_COMMAND_WAIT_BITSET);
}

static inline int is_mutex_wait(unsigned long operation)
{
    return (operation & FUTEX_COMMAND_MASK) == FUTEX_COMMAND_WAIT;
}

#ifdef __bpf__
#include "bpf/events.h"
#include "bpf/pt_regs_x86_64.h"

static __always_inline struct pt_regs *task_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

/* Negative if the thread entered the kernel by an interrupt or a fault. */
static __always_inline long saved_system_call(const struct pt_regs *saved)
{
    return saved->orig_rax;
}

/* `reg` must be a constant. */
static __always_inline __u64 saved_register(const struct pt_regs *saved, __u32 reg)
{
    return *(const __u64 *)((const char *)saved + pt_regs_offset(reg));
}
#endif
