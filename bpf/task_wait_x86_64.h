/* Reading a thread's system call from its registers, for BPF and user space alike. */
#pragma once

#include "bpf/registers_x86_64.h"

#include <asm/unistd_64.h>

enum {
    REG_FUTEX_ADDRESS = CPU_RDI,
    REG_FUTEX_OPERATION = CPU_RSI,
    REG_FUTEX_TIMEOUT = CPU_R10,
    REG_SYSTEM_CALL = CPU_RAX, /* its number before, and its result after */

    SYSTEM_CALL_INSTRUCTION = 0x050f,
    SYSTEM_CALL_INSTRUCTION_SIZE = 2,
};

/* Whether this is FUTEX_WAIT or FUTEX_WAIT_BITSET, or a timed one resumed after a stop. */
static inline int is_futex_wait(long system_call, unsigned long operation)
{
    unsigned command = operation & 0x7f;
    return (system_call == __NR_futex || system_call == __NR_restart_syscall) &&
           (command == 0 || command == 9);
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
    long number = -1;
    bpf_probe_read_kernel(&number, sizeof number, &saved->orig_rax);
    return number;
}

static __always_inline __u64 saved_register(const struct pt_regs *saved, __u32 reg)
{
    __u64 value;
    bpf_probe_read_kernel(&value, sizeof value, (char *)saved + pt_regs_offset(reg));
    return value;
}
#endif
