/*
 * What an event source's BPF programs build on. A source NAME lives in NAME.bpf.c and calls its
 * programs and maps NAME_*, so that they are loaded only when it is recorded.
 */
#pragma once

#include "bpf/shared.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* Defined in events.bpf.c and capture.bpf.c. */
extern struct source_counters counters[SOURCES];
extern __u32 retirements;
extern __u64 unloads, shutdown_at;
int task_process(__u64 task);
int header_fill(struct record_header *header, __u64 task);
int ring_wake_flag(__u32 urgency);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} ring SEC(".maps") __weak;

/* A task as the calls above take it: the verifier lets only plain numbers into them. */
static __always_inline __u64 task_address(const struct task_struct *task)
{
    __u64 address;
    bpf_probe_read_kernel(&address, sizeof address, &task);
    return address;
}

static __always_inline bool task_is_in_exec(const struct task_struct *task)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf's switch covers each size */
    return BPF_CORE_READ_BITFIELD(task, in_execve);
}

/* The serial number of the current process, or 0 if it is not being recorded. */
static __always_inline __u32 current_process(void)
{
    return task_process(bpf_get_current_task());
}

/* Starts a record of the current thread. False if its process is not being recorded. */
static __always_inline bool record_begin(struct record_header *header, int type)
{
    header->type = type;
    return header_fill(header, bpf_get_current_task());
}

/* User space reads the ring ten times a second, and sooner for an urgent record. */
static __always_inline bool record_send(void *record, __u64 size, enum urgency urgency)
{
    return !bpf_ringbuf_output(&ring, record, size, ring_wake_flag(urgency));
}

static __always_inline bool ring_is_fuller_than(__u64 percent)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 100 >
           bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) * percent;
}

/* Counts an observation that will not be reported. */
static __always_inline void event_lose(enum source_id source, enum loss_reason reason)
{
    __sync_fetch_and_add(&counters[source].taken, 1);
    __sync_fetch_and_add(&counters[source].lost[reason], 1);
}

/* Sends a record that becomes one Sample, and keeps taken = reported + lost. */
static __always_inline bool event_send(enum source_id source, void *record, __u64 size)
{
    bool sent = record_send(record, size, URGENCY_NONE);
    if (sent)
        __sync_fetch_and_add(&counters[source].taken, 1);
    else
        event_lose(source, LOSS_BUFFER_FULL);
    return sent;
}
