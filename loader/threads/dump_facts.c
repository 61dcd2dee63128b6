/* What the text and the JSON of a dump both say of a thread. */
#include "loader/threads/dump.h"

#include "symres/mono/thread_waits.h"

const char *thread_dump_name(const ThreadDump *dump, const ThreadView *view)
{
    if (view->mono.name)
        return view->mono.name;
    if ((pid_t)view->task.tid == dump->process->pid)
        return "main";
    /* A managed thread without a name has inherited its maker's in the kernel. */
    return view->mono.internal ? "" : view->task.comm;
}

const char *thread_dump_state(const ThreadView *view)
{
    if (view->task.on_cpu)
        return "running";
    if (view->task.state & TASK_STATE_STOPPED)
        return "stopped";
    if (view->task.state & TASK_STATE_UNINTERRUPTIBLE)
        return "uninterruptible";
    return view->task.state ? "blocked" : "runnable";
}

WaitReason thread_dump_reason(const ThreadDump *dump, const ThreadView *view)
{
    if (view->awaited && view->awaited->wait == MONO_LOCK_ENTERING)
        return (WaitReason){WAIT_MONITOR, false};
    if (!view->task.state || (view->task.state & TASK_STATE_STOPPED && view->task.system_call < 0))
        return (WaitReason){};
    WaitReason reason = wait_reason_find(dump->process, view->stack, view->task.system_call);
    if (view->suspended && !reason.idle && mono_thread_is_parked(&view->mono, view->futex))
        reason.name = WAIT_GC;
    return reason;
}

GPtrArray *thread_dump_held(const ThreadView *view)
{
    GPtrArray *held = g_ptr_array_new();
    for (guint i = 0; view->locks && i < view->locks->len; i++) {
        MonoLock *lock = &g_array_index(view->locks, MonoLock, i);
        if (lock->owner && lock->owner == view->mono.small_id)
            g_ptr_array_add(held, lock);
    }
    return held;
}

const char *thread_dump_class(const ThreadDump *dump, const MonoLock *lock)
{
    return profile_string(dump->process->journal->profile,
                          process_class_name(dump->process, lock->klass));
}

/* Those that others wait for come first, since they are the cause; idle ones come last. */
static int rank(const ThreadGroup *group)
{
    return group->blocks_others ? 0 : group->reason.idle ? 2 : 1;
}

static int compare_groups(const void *left, const void *right)
{
    const ThreadGroup *a = *(ThreadGroup *const *)left, *b = *(ThreadGroup *const *)right;
    return rank(a) != rank(b) ? rank(a) - rank(b) : (int)b->threads->len - (int)a->threads->len;
}

static void group_free(ThreadGroup *group)
{
    g_ptr_array_unref(group->threads);
    g_free(group);
}

GPtrArray *thread_dump_groups(const ThreadDump *dump, const GPtrArray *threads)
{
    g_autoptr(GHashTable) blockers = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < dump->threads->len; i++)
        g_hash_table_add(blockers,
                         GINT_TO_POINTER(((ThreadView *)dump->threads->pdata[i])->blocker));

    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (guint i = 0; i < threads->len; i++) {
        ThreadView *view = threads->pdata[i];
        WaitReason reason = thread_dump_reason(dump, view);
        g_autofree char *key =
            g_strdup_printf("%u %s", view->stack, reason.name ? reason.name : "");
        ThreadGroup *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(ThreadGroup, 1);
            *group = (ThreadGroup){g_ptr_array_new(), view->stack, reason, false};
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        g_ptr_array_add(group->threads, view);
        group->blocks_others |= look_is_listed(&view->task, blockers);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}
