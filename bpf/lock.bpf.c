/*
 * Waits for monitors. Two probes in the runtime see each one begin and end. In a convoy their traps
 * would cost more than the waits, so user space takes them out and sets `lock_convoy`: then the
 * futex calls are timed instead, and the monitor is looked for only when one is sampled.
 *
 * A release that has waiters wakes one, so the scheduler's wake-up event runs on the holder's
 * stack.
 */
#include "bpf/budget.h"
#include "bpf/capture_copy.h"
#include "bpf/lock_scan.h"
#include "bpf/wait_quantum.h"

#define SIGNAL_KILL 9
#define ERROR_INTERRUPTED 4
#define ERROR_RESTART 512 /* ERESTARTSYS; the kernel's other codes for a restart follow it */
#define ORDERS_PER_SECOND 50
#define LOCKLESS_STACKS 256
#define LOCKLESS_RESCAN 8 /* one wait in this many, since code may take a lock only sometimes */
#define SHORT_HOLDS_PER_SECOND 100
#define RARE_WAITS_PER_SECOND 100
#define RARE_WAIT_LENGTH 1000000  /* ns */
#define RARE_WAIT_GAP 10000000    /* ns since the last wait for the same lock ended */
#define CREDIT_UNIT (1 << 20)     /* one quantum, in fixed point */
#define STACK_KEY_LIFE 1000000000 /* after this many ns, user space may have dropped a key */

__u32 lock_convoy, lock_stopped;
__u64 lock_contentions;

static struct wait_quantum quantum;
static struct budget order_budget, hold_budget, rare_budget;
static __u64 lockless_stacks[LOCKLESS_STACKS]; /* keys whose last scan found no lock held */

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, LOCK_THREAD_LIMIT);
    __type(key, __u32);
    __type(value, struct lock_waiter);
} lock_waiters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, struct lock_runtime);
} lock_runtimes SEC(".maps");

/* A thread's own, since a probe can be preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct lock_scan);
} lock_scans SEC(".maps");

struct lock_key {
    __u64 address, process; /* of a monitor, or of the word that holds a futex */
};

struct lock_history {
    __s64 credit; /* what is left to wait before the next sample */
    __u64 skipped_ns, skipped_count;
    __u64 waited_at, released_at;
    /* The longest hold that some waiter is still waiting out. */
    __u64 hold_end, hold_length;
    struct lock_holder holder;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct lock_key);
    __type(value, struct lock_history);
} lock_histories SEC(".maps");

static __always_inline struct lock_history *get_history(__u32 process, __u64 address)
{
    struct lock_key key = {address & -sizeof(__u64), process};
    struct lock_history *history = bpf_map_lookup_elem(&lock_histories, &key);
    if (history)
        return history;
    struct lock_history fresh = {.credit = bpf_get_prandom_u32() % CREDIT_UNIT};
    bpf_map_update_elem(&lock_histories, &key, &fresh, BPF_NOEXIST);
    return bpf_map_lookup_elem(&lock_histories, &key);
}

static __always_inline struct lock_waiter *find_waiter(__u32 kernel_tid)
{
    return bpf_map_lookup_elem(&lock_waiters, &kernel_tid);
}

/* For the current thread, unless its process is not being recorded. */
static __always_inline struct lock_waiter *get_waiter(void)
{
    __u32 kernel_tid = bpf_get_current_pid_tgid();
    struct lock_waiter *waiter = find_waiter(kernel_tid);
    if (waiter)
        return waiter;
    struct lock_waiter fresh = {};
    if (!record_begin(&fresh.wait.header, SOURCE_LOCK))
        return nullptr;
    fresh.wait.header.time = 0;
    if (bpf_map_update_elem(&lock_waiters, &kernel_tid, &fresh, BPF_ANY))
        event_lose(SOURCE_LOCK, LOSS_TABLE_FULL);
    return find_waiter(kernel_tid);
}

static __always_inline __u16 monitor_owner(__u64 monitor)
{
    return user_pointer(monitor + offsetof(struct monitor, owner));
}

static __always_inline void begin_wait(struct lock_waiter *waiter, __u64 now)
{
    waiter->wait.header.time = now;
    waiter->wait.header.kind = 0;
    waiter->wait.stack = waiter->wait.owner = waiter->probed = waiter->interrupted = 0;
    waiter->wait.holder = (struct lock_holder){};
}

/*
 * The current thread's wait that is ending, or nullptr. User space adds the waits that began before
 * the recording; an entry made here keeps it from adding one that is already over.
 */
static __always_inline struct lock_waiter *ending_waiter(void)
{
    struct lock_waiter *waiter = get_waiter();
    return waiter && waiter->wait.header.time ? waiter : nullptr;
}

/* Sets what the wait stands for. False if it is to be passed over. */
static __always_inline bool weigh_wait(struct lock_record *wait, __u64 address, __u64 now)
{
    __u64 length = quantum_get(&quantum, now);
    wait->waited = now - wait->header.time;
    wait->count = 1;
    if (wait->waited >= length)
        return true;
    struct lock_history *history = get_history(wait->header.process, address);
    if (!history)
        return false;
    /* So that one hot lock does not turn the figures of all the others into estimates. */
    bool is_rare = !history->skipped_count && wait->waited >= RARE_WAIT_LENGTH &&
                   (__s64)(now - history->waited_at) > RARE_WAIT_GAP;
    history->waited_at = now;
    if (is_rare && budget_admit(&rare_budget, now, RARE_WAITS_PER_SECOND))
        return true;
    __u64 share = wait->waited * CREDIT_UNIT / length;
    history->skipped_ns += wait->waited;
    history->skipped_count++;
    if (__sync_fetch_and_sub(&history->credit, share) > (__s64)share)
        return false;
    __sync_fetch_and_add(&history->credit, quantum_jitter(CREDIT_UNIT));
    __u64 skipped_ns = history->skipped_ns | 1;
    wait->count = (history->skipped_count * length + skipped_ns / 2) / skipped_ns;
    wait->waited = length;
    wait->header.kind |= LOCK_ESTIMATED;
    history->skipped_ns = history->skipped_count = 0;
    return true;
}

static __always_inline void describe_wait(struct lock_record *wait,
                                          const struct mono_layout *layout)
{
    struct record_header header = {};
    if (!record_begin(&header, SOURCE_LOCK))
        return;
    capture_class(&header, layout, wait->klass);
    wait->stack = capture_stack(&header, nullptr);
}

static __always_inline void send_wait(struct lock_record *wait)
{
    /* The serial number changes at an exec. */
    wait->header.process = current_process();
    if (wait->header.process && !lock_stopped)
        event_send(SOURCE_LOCK, wait, sizeof *wait);
}

/* nullptr unless the runtime has been read, and the thread is attached to it. */
static __always_inline struct lock_scan *begin_scan(__u64 stack_pointer)
{
    __u32 process = current_process();
    struct task_struct *task = bpf_get_current_task_btf();
    const struct lock_runtime *runtime = bpf_map_lookup_elem(&lock_runtimes, &process);
    __u64 info = runtime ? task_slot_read(&runtime->thread_info, task->thread.fsbase) : 0;
    if (!runtime || !info)
        return nullptr;
    struct lock_scan *scan =
        bpf_task_storage_get(&lock_scans, task, nullptr, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!scan)
        return nullptr;
    scan->layout = runtime->layout;
    scan->from = stack_pointer;
    scan->to = user_pointer(info + runtime->stack_high_offset);
    /* What lies above a thread's control block is not stack. */
    if (task->thread.fsbase - scan->from < scan->to - scan->from)
        scan->to = task->thread.fsbase;
    scan->owner = (__u32)user_pointer(info + runtime->small_id_offset);
    scan->futex = 0;
    return scan;
}

static __always_inline bool is_worth_a_scan(__u64 stack)
{
    return stack < STACK_ENDS || lockless_stacks[stack % LOCKLESS_STACKS] != stack ||
           bpf_get_prandom_u32() % LOCKLESS_RESCAN == 0;
}

/* Reports which locks the thread holds as it begins to wait for another. */
static __always_inline void send_order(struct pt_regs *registers, struct lock_record *wait,
                                       __u64 object, __u64 monitor)
{
    struct lock_scan *scan = begin_scan(saved_register(registers, REG_SP));
    if (!scan)
        return;
    scan_stack(scan, HELD_SCAN_WORDS);
    struct lock_order_record *order = &scan->found;
    __u64 count = scan->count;
    lockless_stacks[wait->stack % LOCKLESS_STACKS] = count ? 0 : wait->stack;
    if (!count || count > LOCK_HELD_LIMIT || !record_begin(&order->header, SOURCE_LOCK))
        return;
    if (!wait->stack)
        describe_wait(wait, &scan->layout);
    for (__u64 i = 0; i < LOCK_HELD_LIMIT && order->held[i].klass; i++)
        capture_class(&order->header, &scan->layout, order->held[i].klass);
    order->header.kind = LOCK_ORDER;
    order->stack = wait->stack;
    order->wanted = (struct lock_identity){object, wait->klass, monitor};
    record_send(order, offsetof(struct lock_order_record, held) + count * sizeof *order->held,
                false);
}

static __always_inline void on_contention(const struct probe *probe, __u64 object, __u64 monitor)
{
    __u64 now = bpf_ktime_get_ns();
    struct lock_waiter *waiter = get_waiter();
    if (!waiter)
        return;
    __sync_fetch_and_add(&lock_contentions, 1);
    begin_wait(waiter, lock_convoy ? 0 : now);
    if (lock_convoy)
        return;
    waiter->probed = true;
    waiter->wait.owner = monitor_owner(monitor);
    waiter->wait.klass = probe_object_class(probe, object);
    /* Now the thread has nothing better to do; at the end of the wait it will hold the lock. */
    if (!quantum_get(&quantum, now))
        describe_wait(&waiter->wait, &probe->site->layout);
    if (is_worth_a_scan(waiter->wait.stack) && budget_admit(&order_budget, now, ORDERS_PER_SECOND))
        send_order(probe->registers, &waiter->wait, object, monitor);
}

static __always_inline void on_end(const struct probe *probe, __u64 object, __u64 monitor)
{
    struct lock_waiter *waiter = lock_convoy ? nullptr : ending_waiter();
    if (!waiter)
        return;
    __u64 now = bpf_ktime_get_ns();
    if (weigh_wait(&waiter->wait, monitor, now)) {
        quantum_charge(&quantum, now);
        waiter->wait.klass = probe_object_class(probe, object);
        if (!waiter->wait.stack || waiter->wait.waited > STACK_KEY_LIFE)
            describe_wait(&waiter->wait, &probe->site->layout);
        send_wait(&waiter->wait);
    }
    begin_wait(waiter, 0);
}

/* Its sites are tagged with an enum lock_site. */
SEC("uprobe")
int lock_probe(struct pt_regs *registers)
{
    struct probe probe;
    if (!probe_begin(&probe, registers))
        return 0;
    __u64 object = probe_argument(&probe, 0);
    __u64 monitor = lock_word_monitor(user_pointer(object + OBJECT_LOCK_WORD));
    if (probe.site->tag == LOCK_SITE_CONTENTION)
        on_contention(&probe, object, monitor);
    else
        on_end(&probe, object, monitor);
    return 0;
}

static __always_inline bool is_in_futex_wait(const struct pt_regs *saved)
{
    return is_futex_wait(saved_system_call(saved), saved_register(saved, REG_FUTEX_OPERATION));
}

/* This and lock_wake are attached only during a convoy. */
SEC("tp_btf/sys_enter")
int BPF_PROG(lock_sleep, struct pt_regs *saved)
{
    struct lock_waiter *waiter = lock_convoy && is_in_futex_wait(saved) ? get_waiter() : nullptr;
    if (waiter && waiter->interrupted != saved_register(saved, REG_FUTEX_ADDRESS))
        begin_wait(waiter, bpf_ktime_get_ns());
    return 0;
}

/*
 * The wait that ends as this system call returns, or nullptr. A collection's signal ends none:
 * after the handler, either the call is made again, or it fails as the handler returns.
 */
static __always_inline struct lock_waiter *waking_waiter(const struct pt_regs *saved, long result)
{
    bool leaves_handler = saved_system_call(saved) < 0 && result == -ERROR_INTERRUPTED;
    struct lock_waiter *waiter =
        leaves_handler || is_in_futex_wait(saved) ? ending_waiter() : nullptr;
    __u64 futex = saved_register(saved, REG_FUTEX_ADDRESS);
    if (!waiter || (leaves_handler && waiter->interrupted != futex))
        return nullptr;
    if (result > -ERROR_RESTART || bpf_get_current_task_btf()->signal->flags & SIGNAL_GROUP_EXIT)
        return waiter;
    waiter->interrupted = futex;
    return nullptr;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(lock_wake, struct pt_regs *saved, long result)
{
    struct lock_waiter *waiter = lock_convoy ? waking_waiter(saved, result) : nullptr;
    if (!waiter)
        return 0;
    struct lock_record *wait = &waiter->wait;
    __u64 now = bpf_ktime_get_ns(), futex = saved_register(saved, REG_FUTEX_ADDRESS);
    struct lock_scan *scan = nullptr;
    if (weigh_wait(wait, futex, now)) {
        quantum_charge(&quantum, now);
        scan = begin_scan(saved_register(saved, REG_SP));
    }
    if (scan) {
        scan->futex = futex;
        scan_stack(scan, AWAITED_SCAN_WORDS);
    }
    struct record_header header = {};
    if (scan && scan->count && record_begin(&header, SOURCE_LOCK)) {
        wait->klass = scan->found.held[0].klass;
        if (result) /* nobody woke it, so the lock has not changed hands */
            wait->owner = monitor_owner(scan->found.held[0].monitor);
        wait->stack = capture_stack_copy(&header);
        send_wait(wait);
    }
    begin_wait(waiter, 0);
    return 0;
}

/*
 * Waiters that queue behind one long hold are let go by a chain of short ones. So the holder that
 * a waiter blames is not the thread that wakes it, but the one that held longest while it waited.
 */
static __always_inline void blame_holder(struct lock_record *wait, __u64 futex)
{
    struct lock_history *history = get_history(wait->header.process, futex);
    if (!history)
        return;
    __u64 now = bpf_ktime_get_ns(), since = wait->header.time;
    __u64 held = now - (history->released_at > since ? history->released_at : since);
    history->released_at = now;
    struct record_header header = {};
    if ((held >= history->hold_length || history->hold_end < since) &&
        (held >= quantum.length || budget_admit(&hold_budget, now, SHORT_HOLDS_PER_SECOND)) &&
        record_begin(&header, SOURCE_LOCK)) {
        history->hold_end = now;
        history->hold_length = held;
        history->holder = (struct lock_holder){capture_stack_copy(&header), header.tid};
    }
    /* For a wait that can only be a sample, so can the holder. */
    if (history->hold_end >= since || now - since < quantum.length)
        wait->holder = history->holder;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(lock_release, struct task_struct *woken)
{
    struct task_struct *waker = bpf_get_current_task_btf();
    struct lock_waiter *waiter = woken->tgid == waker->tgid ? find_waiter(woken->pid) : nullptr;
    if (!waiter || !waiter->wait.header.time)
        return 0;
    /* It can also be woken by a timer, on top of any thread, or with all others by an abort. */
    const struct pt_regs *sleep = task_registers(woken), *wake = task_registers(waker);
    __u64 futex = saved_register(sleep, REG_FUTEX_ADDRESS);
    if (is_in_futex_wait(sleep) && !is_mutex_wait(saved_register(sleep, REG_FUTEX_OPERATION)) &&
        saved_system_call(wake) == __NR_futex && !is_in_futex_wait(wake) &&
        saved_register(wake, REG_FUTEX_ADDRESS) == futex &&
        (__u32)saved_register(wake, REG_FUTEX_COUNT) == 1)
        blame_holder(&waiter->wait, futex);
    return 0;
}

/* When a process ends, as a deadlocked one must be made to, each of its threads gets this signal.
 */
SEC("tp_btf/signal_deliver")
int BPF_PROG(lock_killed, int signal)
{
    struct lock_waiter *waiter =
        signal == SIGNAL_KILL ? find_waiter(bpf_get_current_pid_tgid()) : nullptr;
    if (waiter && waiter->probed) {
        waiter->wait.waited = bpf_ktime_get_ns() - waiter->wait.header.time;
        waiter->wait.count = 1;
        send_wait(&waiter->wait);
    }
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(lock_exit, struct task_struct *task)
{
    __u32 kernel_tid = task->pid;
    bpf_map_delete_elem(&lock_waiters, &kernel_tid);
    return 0;
}
