/* The registers that the kernel saved on entry, by their DWARF numbers. */
#pragma once

#include "bpf/shared.h"

#define SYSCALL_RT_SIGRETURN 15
#define SYSCALL_CLONE 56
#define SYSCALL_CLONE3 435
#define BREAKPOINT_INSTRUCTION 0xcc
/* mov $number, %eax; syscall */
#define SYSCALL_BYTES(number) (0x050f00000000b8 | (number) << 8)

static __always_inline __u64 pt_regs_offset(__u32 reg)
{
    /* The word of struct pt_regs for each register, one nibble each; the stack pointer is apart. */
    const __u64 words = 0x0123678904ed5bca;
    if (reg == CPU_RSP)
        return __builtin_offsetof(struct pt_regs, rsp);
    if (reg == CPU_RIP)
        return __builtin_offsetof(struct pt_regs, rip);
    return 8 * (words >> (4 * (reg % 16)) & 0xf);
}

/*
 * Sets where a walk starts, from the saved user registers. False for a thread that has just been
 * cloned, and so has no stack yet.
 */
static __always_inline bool pt_regs_start(struct unwind_registers *start,
                                          const struct pt_regs *saved, bool in_kernel)
{
#pragma unroll
    for (int reg = 0; reg < CPU_REGISTERS; reg++)
        start->values[reg] = *(const __u64 *)((const char *)saved + pt_regs_offset(reg));
    start->fp_at = start->extra_at = 0;
    start->interrupted = true;

    __u64 before = 0; /* the bytes that end at the pc, the last one highest */
    bpf_probe_read_user(&before, sizeof before, (void *)saved->rip - sizeof before);
    /* On its way to one of our uprobes, a thread is past the breakpoint but has run nothing. */
    start->values[REG_PC] -= in_kernel && before >> 56 == BREAKPOINT_INSTRUCTION;
    /* The signal return stub's rule ends with its system call, and clone's just before. */
    start->values[REG_PC] -= saved->orig_rax == SYSCALL_RT_SIGRETURN;
    start->frameless =
        before >> 8 == SYSCALL_BYTES(SYSCALL_CLONE) || before >> 8 == SYSCALL_BYTES(SYSCALL_CLONE3);
    return !start->frameless || saved->rax != 0;
}
