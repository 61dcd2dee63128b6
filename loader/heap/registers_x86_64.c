#include "loader/heap/registers_x86_64.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum {
    ERESTARTNOHAND = 514 /* include/linux/errno.h; user space never sees it */
};

bool thread_registers_read(pid_t tid, ThreadRegisters *registers)
{
    struct user_regs_struct r;
    struct user_fpregs_struct vectors;
    if (ptrace(PTRACE_GETREGS, tid, nullptr, &r) < 0 ||
        ptrace(PTRACE_GETFPREGS, tid, nullptr, &vectors) < 0)
        return false;
    *registers = (ThreadRegisters){
        .pc = r.rip,
        .sp = r.rsp,
        .thread_pointer = r.fs_base,
        .words = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12,
                  r.r13, r.r14, r.r15},
        .interrupted_call = (long)r.rax == -EINTR ? (long)r.orig_rax : -1,
    };
    memcpy((char *)registers->words + sizeof registers->words - sizeof vectors.xmm_space,
           vectors.xmm_space, sizeof vectors.xmm_space);
    return true;
}

void thread_registers_restart_call(pid_t tid)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}
