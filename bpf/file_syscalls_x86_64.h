/* A system call's number and arguments, as the sys_enter and sys_exit tracepoints see them. */
#pragma once

#include "bpf/shared.h"

#include <asm/unistd_64.h>
#include <bpf/bpf_helpers.h>

#define USER_CODE_SEGMENT 0x33 /* __USER_CS; 32-bit code has another, and other call numbers */
#define SYSCALL_ARGUMENTS 4    /* that we ever need */

struct syscall {
    __u64 arguments[SYSCALL_ARGUMENTS];
};

static __always_inline __u64 syscall_number(const struct pt_regs *saved)
{
    return saved->orig_rax;
}

/* It points to the return address if the call came from one of libc's frameless wrappers. */
static __always_inline __u64 syscall_stack_pointer(const struct pt_regs *saved)
{
    return saved->rsp;
}

/* The kernel leaves the argument registers as they were, so this also works on the way out. */
static __always_inline bool syscall_read(struct syscall *call, const struct pt_regs *saved)
{
    *call = (struct syscall){{saved->rdi, saved->rsi, saved->rdx, saved->r10}};
    return (__u16)saved->cs == USER_CODE_SEGMENT;
}
