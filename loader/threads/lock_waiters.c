#include "loader/threads/lock_waiters.h"

#include "bpf/task_wait_x86_64.h"
#include "loader/threads/look.h"

#include <bpf/bpf.h>

typedef struct {
    uint32_t kernel_tid;
    struct lock_record wait;
} Waiter;

static int waiters_map(const Recorder *recorder)
{
    return bpf_map__fd(recorder->bpf->maps.lock_waiters);
}

/* When BPF saw the thread begin the wait that it is in, or 0. */
static uint64_t wait_start(const Recorder *recorder, uint32_t kernel_tid)
{
    struct lock_waiter waiter;
    return bpf_map_lookup_elem(waiters_map(recorder), &kernel_tid, &waiter)
               ? 0
               : waiter.wait.header.time;
}

static bool may_be_waiting(const struct task_snapshot *task, [[maybe_unused]] void *data)
{
    return is_futex_wait(task->system_call, task->registers[REG_FUTEX_OPERATION]) ||
           task->system_call == __NR_rt_sigsuspend;
}

static bool has_begun_wait(const struct task_snapshot *task, void *recorder)
{
    return may_be_waiting(task, nullptr) && wait_start(recorder, task->kernel_tid);
}

/* Stack keys by tid. */
static GHashTable *take_stacks(Recorder *recorder, Process *process, GHashTable *tids)
{
    GHashTable *stacks = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) views =
        look_at_threads(recorder, process, LOOK_STACKS, look_is_listed, tids);
    for (guint i = 0; i < views->len; i++) {
        const ThreadView *view = views->pdata[i];
        g_hash_table_insert(stacks, GUINT_TO_POINTER(view->task.tid),
                            GSIZE_TO_POINTER(stack_table_keep(recorder->stacks, view->stack)));
    }
    return stacks;
}

static uint64_t stack_of(GHashTable *stacks, uint64_t tid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(stacks, GSIZE_TO_POINTER(tid)));
}

/* Of Waiter. Most sleeping threads wait for no monitor, so stacks are taken in a second look. */
static GArray *find_waiters(Recorder *recorder, Process *process, LookFilter filter)
{
    GArray *waiters = g_array_new(false, false, sizeof(Waiter));
    g_autoptr(GHashTable) tids = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) views = look_at_threads(recorder, process, LOOK_LOCKS, filter, recorder);
    for (guint i = 0; i < views->len; i++) {
        const ThreadView *view = views->pdata[i];
        if (!view->awaited || view->awaited->wait != MONO_LOCK_ENTERING)
            continue;
        Waiter waiter = {view->task.kernel_tid,
                         {.header = {.process = process->serial,
                                     .pid = process->pid,
                                     .tid = view->task.tid,
                                     .type = SOURCE_LOCK},
                          .klass = view->awaited->klass,
                          .holder.tid = view->blocker}};
        process_class_name(process, waiter.wait.klass); /* while the process can still be read */
        g_array_append_val(waiters, waiter);
        g_hash_table_add(tids, GUINT_TO_POINTER(view->task.tid));
        g_hash_table_add(tids, GINT_TO_POINTER(view->blocker));
    }
    if (!waiters->len)
        return waiters;
    g_autoptr(GHashTable) stacks = take_stacks(recorder, process, tids);
    for (guint i = 0; i < waiters->len; i++) {
        struct lock_record *wait = &g_array_index(waiters, Waiter, i).wait;
        wait->stack = stack_of(stacks, wait->header.tid);
        wait->holder.stack = stack_of(stacks, wait->holder.tid);
    }
    return waiters;
}

void lock_waiters_adopt(Recorder *recorder, Process *process, uint64_t since)
{
    g_autoptr(GArray) waiters = find_waiters(recorder, process, may_be_waiting);
    for (guint i = 0; i < waiters->len; i++) {
        const Waiter *waiter = &g_array_index(waiters, Waiter, i);
        struct lock_waiter entry = {.wait = waiter->wait, .probed = true};
        entry.wait.header.time = since;
        bpf_map_update_elem(waiters_map(recorder), &waiter->kernel_tid, &entry, BPF_NOEXIST);
    }
}

GArray *lock_waiters_list(Recorder *recorder, Process *process, uint64_t now)
{
    GArray *waits = g_array_new(false, false, sizeof(struct lock_record));
    g_autoptr(GArray) waiters = find_waiters(recorder, process, has_begun_wait);
    for (guint i = 0; i < waiters->len; i++) {
        Waiter *waiter = &g_array_index(waiters, Waiter, i);
        uint64_t start = waiter->wait.header.time = wait_start(recorder, waiter->kernel_tid);
        waiter->wait.waited = now - start;
        if (start && start < now)
            g_array_append_val(waits, waiter->wait);
    }
    return waits;
}
