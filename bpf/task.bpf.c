/* Shows each thread's state and registers, and the stacks of running ones, without stopping any. */
#include "bpf/task.h"
#include "bpf/capture_copy.h"
#include "bpf/task_wait_x86_64.h"
#include "bpf/tracked.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TASK_SAMPLE_LIMIT);
    __type(key, __u32);
    __type(value, struct task_sample);
} task_samples SEC(".maps");

static __always_inline __u64 switches(struct task_struct *task)
{
    return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

static __always_inline __u32 inner_tid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *numbers = (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers));
    struct upid *innermost = numbers + BPF_CORE_READ(pid, level);
    return BPF_CORE_READ(innermost, nr);
}

SEC("iter/task")
int task_list(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || task->flags & PF_EXITING)
        return 0;
    struct task_snapshot snapshot = {.switches = switches(task),
                                     .tid = task_id(task_address(task)),
                                     .inner_tid = inner_tid(task),
                                     .kernel_tid = task->pid,
                                     .state = task->__state,
                                     .cpu_ns = task->se.sum_exec_runtime,
                                     .start_time = task->start_time,
                                     .thread_pointer = task->thread.fsbase};
    const struct pt_regs *saved = task_registers(task);
    snapshot.system_call = saved_system_call(saved);
#pragma unroll
    for (int reg = 0; reg < CPU_REGISTERS; reg++)
        snapshot.registers[reg] = saved_register(saved, reg);
    bpf_probe_read_kernel_str(snapshot.comm, sizeof snapshot.comm, task->comm);
    /* A thread is counted before it is marked off its CPU, so this order misses no run. */
    snapshot.on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
    snapshot.on_cpu |= switches(task) != snapshot.switches;
    bpf_seq_write(context->meta->seq, &snapshot, sizeof snapshot);
    return 0;
}

SEC("perf_event")
int task_sample(void *context)
{
    struct record_header header = {};
    if (!record_begin(&header, RECORD_STACK))
        return 0;
    struct task_sample *sample = bpf_map_lookup_elem(&task_samples, &header.tid);
    if (sample && !sample->stack) {
        sample->stack_pointer = saved_register(task_registers(bpf_get_current_task_btf()), REG_SP);
        sample->stack = capture_stack_copy(&header);
    }
    return 0;
}
