/* What the task iterator says of each thread of a process. */
#pragma once

#include "bpf/shared.h"

/* Bits of a task's state, from the kernel's sched.h. With none, it runs or is ready to. */
enum {
    TASK_STATE_UNINTERRUPTIBLE = 0x2,
    TASK_STATE_STOPPED = 0x4 | 0x8, /* by a signal, or by a debugger */
};

/* In place of a system call's number. */
#define NO_SYSTEM_CALL (-1)
#define STOPPED_CALL (-2)
#define PREEMPTED_CALL (-3)

struct task_snapshot {
    __u32 tid;
    __u32 inner_tid;  /* as the thread sees itself */
    __u64 kernel_tid; /* in the outermost namespace: the key of BPF's tables */
    __u32 state;
    __u32 on_cpu;   /* if so, `registers` are out of date */
    __u64 switches; /* while this stays the same and it is not on a CPU, it has not run */
    __u64 cpu_ns, start_time, thread_pointer;
    __s64 system_call;
    __u64 registers[CPU_REGISTERS];
    char comm[16];
};

/* Where the CPU clock found a running thread. User space asks for one by adding an empty entry. */
struct task_sample {
    __u64 stack; /* its key */
    __u64 stack_pointer;
};

#define TASK_SAMPLE_LIMIT 1024
