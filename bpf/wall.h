/* The types that the wall source shares with user space. */
#pragma once

#include "bpf/shared.h"

#define WALL_THREAD_LIMIT 32768

/* A record's kind. */
enum wall_kind {
    WALL_WAIT,         /* one wait, whole */
    WALL_SAMPLED_WAIT, /* one short wait, which stands for others */
    WALL_RUN,          /* where the thread was running, which stands for its time since the last */
    WALL_END,          /* what is left over when a thread ends; it has no stack */
};

/* Time that a thread has spent in each way, in ns. */
struct wall_time {
    __u64 blocked, running, preempted;
};

struct wall_record {
    struct record_header header; /* for WALL_WAIT, `time` is when it began */
    __u64 stack;
    __s64 system_call;
    struct wall_time time;
};

/* A thread's account, by its tid in the outermost namespace. Every moment goes into one field. */
struct wall_account {
    struct record_header header;
    __u64 switched_at; /* when it last got or left a CPU */
    __u64 is_blocked;  /* how it left */
    /* The wait that will be reported as its system call returns. */
    __u64 wait_start, waited;
    /* Time off the CPU that no system call's return will end. */
    __u64 pause_stack;
    __s64 pause_call; /* one of the negative numbers in task.h */
    struct wall_time unreported;
    __u64 next_sample; /* the unreported blocked time at which a short wait is picked */
};
