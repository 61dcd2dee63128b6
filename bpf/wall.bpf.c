/*
 * Accounts for all of each thread's elapsed time. A context switch only reads the clock. A wait's
 * stack is taken as its system call returns: it is still the same then, and the wait's length is
 * known, so that long waits are never missed and short ones can be sampled.
 */
#include "bpf/wall.h"
#include "bpf/budget.h"
#include "bpf/capture_copy.h"
#include "bpf/task.h"
#include "bpf/task_wait_x86_64.h"
#include "bpf/wait_quantum.h"

#define PREEMPTIONS_PER_SECOND 200

/* Accounts are open from this time on. 0 before the recording, and after it. */
__u64 wall_start;

/* A launched program is followed only from its exec, which is long after its fork. */
__u32 wall_launched;

static struct wait_quantum quantum;
static struct budget preemption_budget;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, WALL_THREAD_LIMIT);
    __type(key, __u32);
    __type(value, struct wall_account);
} wall_accounts SEC(".maps");

/* The WALL_END of threads that outlast the announcement of their process's end. */
struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, PROCESS_LIMIT);
    __type(value, struct wall_record);
} wall_last_ends SEC(".maps");

static __always_inline struct wall_account *find_account(__u32 kernel_tid)
{
    return bpf_map_lookup_elem(&wall_accounts, &kernel_tid);
}

/* A thread that is first seen as it gets a CPU has been off one since the start. */
static __always_inline struct wall_account *get_account(struct task_struct *task)
{
    __u32 kernel_tid = task->pid;
    struct wall_account *account = find_account(kernel_tid);
    if (account || !task->mm || task->flags & PF_EXITING)
        return account;
    struct wall_account fresh = {.header.type = SOURCE_WALL};
    if (!header_fill(&fresh.header, task_address(task)))
        return nullptr;
    if (wall_launched && task->pid == task->tgid) {
        fresh.switched_at = fresh.header.time;
    } else if (task->start_time > wall_start) {
        fresh.switched_at = task->start_time;
    } else {
        fresh.switched_at = wall_start;
        fresh.is_blocked = saved_system_call(task_registers(task)) >= 0;
    }
    if (bpf_map_update_elem(&wall_accounts, &kernel_tid, &fresh, BPF_NOEXIST))
        event_lose(SOURCE_WALL, LOSS_TABLE_FULL);
    return find_account(kernel_tid);
}

static __always_inline __u64 advance(struct wall_account *account, __u64 now)
{
    __u64 elapsed = now > account->switched_at ? now - account->switched_at : 0;
    account->switched_at = now;
    return elapsed;
}

/*
 * A stop, a fault or a preemption has no return from a system call to wait for, so its stack is
 * taken now. Preemptions can be too many for that; the rest go to the next sample of the clock.
 */
static __always_inline void switch_out(struct task_struct *task, bool preempted, __u64 now)
{
    struct wall_account *account = get_account(task);
    if (!account)
        return;
    __u32 state = preempted ? 0 : task->__state;
    account->unreported.running += advance(account, now);
    account->is_blocked = state != 0;
    account->pause_stack = 0; /* still set only if the kernel did not report the switch in */
    account->pause_call = !state                       ? PREEMPTED_CALL
                          : state & TASK_STATE_STOPPED ? STOPPED_CALL
                                                       : saved_system_call(task_registers(task));
    if (account->pause_call >= 0 || task->flags & PF_EXITING ||
        (!state && !budget_admit(&preemption_budget, now, PREEMPTIONS_PER_SECOND)))
        return;
    struct record_header header = {};
    if (record_begin(&header, SOURCE_WALL)) {
        account->header.process = header.process;
        account->pause_stack = capture_stack_copy(&header);
    }
}

static __always_inline void switch_in(struct task_struct *task, __u64 now)
{
    struct wall_account *account = get_account(task);
    if (!account)
        return;
    __u64 since = account->switched_at, elapsed = advance(account, now);
    if (account->pause_stack) {
        struct wall_record wait = {account->header, account->pause_stack, account->pause_call,
                                   .time.blocked = elapsed};
        wait.header.time = since;
        account->pause_stack = 0;
        event_send(SOURCE_WALL, &wait, sizeof wait);
    } else if (account->is_blocked) {
        account->wait_start = account->waited ? account->wait_start : since;
        account->waited += elapsed;
    } else {
        account->unreported.preempted += elapsed;
    }
    account->is_blocked = false;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wall_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    if (!wall_start)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (previous->mm)
        switch_out(previous, preempted, now);
    if (next->mm)
        switch_in(next, now);
    return 0;
}

/* Gives the time that a short wait stands for, or 0. What is not reported stays in the account. */
static __always_inline __u64 sample_wait(struct wall_account *account, __u64 waited, __u64 length)
{
    /* The first comes early, so that a thread with a short life is seen too. */
    if (!account->next_sample)
        account->next_sample = (length * bpf_get_prandom_u32() >> 32) + 1;
    account->unreported.blocked += waited;
    __u64 weight = account->next_sample;
    if (account->unreported.blocked < weight)
        return 0;
    account->unreported.blocked -= weight;
    account->next_sample = quantum_jitter(length);
    return weight;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(wall_wake, struct pt_regs *saved)
{
    struct wall_account *account = find_account(bpf_get_current_pid_tgid());
    if (!account || !wall_start)
        return 0;
    if (account->is_blocked) /* the kernel did not report the switch in */
        switch_in(bpf_get_current_task_btf(), bpf_ktime_get_ns());
    if (!account->waited)
        return 0;
    struct wall_record wait = {.system_call = saved_system_call(saved),
                               .time.blocked = account->waited};
    account->waited = 0;
    __u64 now = account->switched_at, length = quantum_get(&quantum, now);
    if (wait.time.blocked < length) {
        wait.header.kind = WALL_SAMPLED_WAIT;
        wait.time.blocked = sample_wait(account, wait.time.blocked, length);
    }
    if (!wait.time.blocked || !record_begin(&wait.header, SOURCE_WALL))
        return 0;
    quantum_charge(&quantum, now);
    account->header.process = wait.header.process; /* it changes at an exec */
    wait.stack = capture_stack(&wait.header, nullptr);
    wait.header.time = account->wait_start;
    event_send(SOURCE_WALL, &wait, sizeof wait);
    return 0;
}

SEC("perf_event")
int wall_run(void *context)
{
    struct wall_record run = {.header.kind = WALL_RUN};
    if (!wall_start || !record_begin(&run.header, SOURCE_WALL))
        return 0;
    struct wall_account *account = get_account(bpf_get_current_task_btf());
    if (!account)
        return 0;
    account->header.process = run.header.process;
    run.time.running = account->unreported.running + advance(account, run.header.time);
    run.time.preempted = account->unreported.preempted;
    account->unreported.running = account->unreported.preempted = 0;
    account->is_blocked = false;
    run.stack = capture_stack(&run.header, nullptr);
    event_send(SOURCE_WALL, &run, sizeof run);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(wall_exit, struct task_struct *task)
{
    __u32 kernel_tid = task->pid, process = current_process();
    struct wall_account *account = find_account(kernel_tid);
    if (!account || !wall_start)
        return 0;
    struct wall_record end = {.header = account->header, .time = account->unreported};
    end.header.kind = WALL_END;
    end.header.time = bpf_ktime_get_ns();
    end.header.process = process ? process : end.header.process;
    end.time.running += advance(account, end.header.time);
    end.time.blocked += account->waited;
    if (process)
        event_send(SOURCE_WALL, &end, sizeof end);
    else if (bpf_map_push_elem(&wall_last_ends, &end, BPF_ANY))
        event_lose(SOURCE_WALL, LOSS_TABLE_FULL);
    bpf_map_delete_elem(&wall_accounts, &kernel_tid);
    return 0;
}
