/* Which processes are recorded, and when the reader of the ring is woken. */
#include "bpf/events.h"
#include "bpf/tracked.h"

#define SHUTDOWN_NS 100000000
#define WAKING_PERCENT 6 /* of the ring: that much wakes the reader, urgent or not */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct source_counters counters[SOURCES];

/* The least urgency that wakes the reader, or URGENCY_NONE while it is awake. */
__u32 wake_for;

/* When a runtime last began to shut down. What it compiles from then on is about to be freed. */
__u64 shutdown_at;

/* Our own pid namespace. The kernel's pid and tgid fields are those of the outermost. */
static __u64 namespace_level;
static struct pid_namespace *namespace;

/* Run once, by user space itself. */
SEC("raw_tp")
int core_calibrate(void *context)
{
    struct pid *pid = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);
    namespace_level = BPF_CORE_READ(pid, level);
    struct upid *number =
        (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers)) + namespace_level;
    namespace = BPF_CORE_READ(number, ns);
    return 0;
}

/* A thread's id as we see it, or 0 if it is outside our namespace. */
GLOBAL_FUNCTION int task_id(__u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    if (!namespace_level)
        return BPF_CORE_READ(task, pid);
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *number =
        (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers)) + namespace_level;
    if (BPF_CORE_READ(pid, level) < namespace_level || BPF_CORE_READ(number, ns) != namespace)
        return 0;
    return BPF_CORE_READ(number, nr);
}

static __always_inline __u32 task_pid(__u64 task)
{
    if (!namespace_level && task == bpf_get_current_task())
        return bpf_get_current_pid_tgid() >> 32;
    return task_id((__u64)BPF_CORE_READ((struct task_struct *)task, group_leader));
}

static __always_inline __u32 pid_process(__u32 pid)
{
    __u32 *process = bpf_map_lookup_elem(&tracked, &pid);
    return process ? *process : 0;
}

/* The serial number of any task's process, or 0 if it is not being recorded. */
GLOBAL_FUNCTION int task_process(__u64 task)
{
    return pid_process(task_pid(task));
}

/* Fills in all but the type and kind. False if the task's process is not being recorded. */
GLOBAL_FUNCTION int header_fill(struct record_header *header, __u64 task)
{
    if (!header)
        return false;
    header->pid = task_pid(task);
    header->process = pid_process(header->pid);
    if (!header->process)
        return false;
    header->tid = task_id(task);
    header->time = bpf_ktime_get_ns();
    return true;
}

GLOBAL_FUNCTION int ring_wake_flag(__u32 urgency)
{
    if (urgency == URGENCY_SOON && bpf_ktime_get_ns() - shutdown_at < SHUTDOWN_NS)
        urgency = URGENCY_NOW;
    if (wake_for == URGENCY_NONE || (urgency < wake_for && !ring_is_fuller_than(WAKING_PERCENT)))
        return BPF_RB_NO_WAKEUP;
    wake_for = URGENCY_NONE;
    return BPF_RB_FORCE_WAKEUP;
}
