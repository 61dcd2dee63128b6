/* The processes being recorded: from pid, as we see it, to serial number. */
#pragma once

#include "bpf/events.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, __u32);
} tracked SEC(".maps") __weak;

int task_id(__u64 task);
