/* Follows forks, execs and exits, thread names, and the freeing of compiled code. */
#include "bpf/probe.h"
#include "bpf/tracked.h"

/* The highest serial number given so far. */
__u32 last_process;

/* The pid of a program that we have forked, which is recorded from its exec on. */
__u32 launched_pid;

/* Children that were not followed, because too many processes were alive. */
__u64 untracked_processes;

/* How often compiled code has been freed, and how many of those times were a whole domain. */
__u32 retirements;
__u64 unloads;

static __always_inline void track(__u32 pid)
{
    __u32 process = __sync_fetch_and_add(&last_process, 1) + 1;
    if (bpf_map_update_elem(&tracked, &pid, &process, BPF_ANY))
        __sync_fetch_and_add(&untracked_processes, 1);
}

/* `name` is in the kernel's memory. */
static __always_inline void send_task(int type, int kind, struct task_struct *task,
                                      const char *name)
{
    struct {
        struct record_header header;
        __u64 thread_pointer;
        char name[sizeof task->comm];
    } record = {.header = {.type = type, .kind = kind}};
    if (!header_fill(&record.header, task_address(task)))
        return;
    record.thread_pointer = BPF_CORE_READ(task, thread.fsbase);
    bpf_probe_read_kernel_str(record.name, sizeof record.name, name);
    record_send(&record, sizeof record, type == RECORD_EXEC ? URGENCY_NOW : URGENCY_NONE);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(core_fork, struct task_struct *parent, struct task_struct *child)
{
    if (child->tgid != parent->tgid && task_process(task_address(parent)))
        track(task_id(task_address(child)));
    send_task(RECORD_THREAD_START, 0, child, child->comm);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(core_exec, struct task_struct *task, int former_id)
{
    __u32 pid = task_id(task_address(task));
    if (!pid || (pid != launched_pid && !task_process(task_address(task))))
        return 0;
    if (pid == launched_pid)
        launched_pid = 0;
    track(pid);
    send_task(RECORD_EXEC, former_id != task->pid, task, task->comm);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(core_exit, struct task_struct *task)
{
    if (!task_process(task_address(task)))
        return 0;
    send_task(RECORD_THREAD_END, 0, task, task->comm);
    if (task->signal->live.counter == 0) {
        send_task(RECORD_PROCESS_END, 0, task, task->comm);
        __u32 pid = task_id(task_address(task->group_leader));
        bpf_map_delete_elem(&tracked, &pid);
    }
    return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(core_rename, struct task_struct *task, const char *name)
{
    if (!task_is_in_exec(task))
        send_task(RECORD_THREAD_COMM, 0, task, name);
    return 0;
}

SEC("uprobe")
int core_thread_name(struct pt_regs *registers)
{
    struct task_record record = {};
    struct probe probe;
    if (!record_begin(&record.header, RECORD_THREAD_NAME) || !probe_begin(&probe, registers))
        return 0;
    record.thread_pointer = probe_argument(&probe, 0);
    record.header.kind = record.thread_pointer == bpf_get_current_task_btf()->thread.fsbase;
    if (bpf_probe_read_user_str(record.name, sizeof record.name,
                                (void *)probe_argument(&probe, 1)) > 1)
        record_send(&record, sizeof record, URGENCY_NONE);
    return 0;
}

/* Its sites are tagged with their event. */
SEC("uprobe")
int core_retire(struct pt_regs *registers)
{
    struct record_header unload = {};
    struct probe probe;
    if (!record_begin(&unload, RECORD_DOMAIN_UNLOADED) || !probe_begin(&probe, registers))
        return 0;
    __sync_fetch_and_add(&retirements, 1);
    if (probe.site->tag == RETIRE_DOMAIN) {
        __sync_fetch_and_add(&unloads, 1);
        record_send(&unload, sizeof unload, URGENCY_NOW);
    }
    return 0;
}

/* Has the ring read while the names in it can still be looked up. */
SEC("uprobe")
int core_shutdown(struct pt_regs *registers)
{
    struct record_header header = {};
    if (record_begin(&header, RECORD_SHUTDOWN)) {
        shutdown_at = header.time;
        record_send(&header, sizeof header, URGENCY_NOW);
    }
    return 0;
}
