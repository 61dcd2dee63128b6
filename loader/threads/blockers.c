#include "loader/threads/blockers.h"

#include "bpf/lock_word.h"
#include "symres/mono/thread_waits.h"

/* The start of glibc's pthread_mutex_t. */
typedef struct {
    uint32_t futex, recursion, owner, users, kind;
} NativeMutex;

enum {
    NATIVE_MUTEX_CONTENDED = 2,
    NATIVE_MUTEX_KIND_MASK = 0x7f, /* without the flags for sharing and elision */
    NATIVE_MUTEX_KINDS = 4,        /* normal, recursive, error-checking, adaptive */
    NATIVE_MUTEX_USER_LIMIT = 65536,
};

struct Blockers {
    Process *process;
    Memory *memory;
    const GArray *tasks;
    /* Tids, or nullptr until needed. The second is by the condition variable of each joiner. */
    GHashTable *by_small_id, *by_joiner;
};

Blockers *blockers_new(Process *process, Memory *memory, const GArray *tasks)
{
    Blockers *blockers = g_new(Blockers, 1);
    *blockers = (Blockers){.process = process, .memory = memory, .tasks = tasks};
    return blockers;
}

void blockers_free(Blockers *blockers)
{
    g_clear_pointer(&blockers->by_small_id, g_hash_table_unref);
    g_clear_pointer(&blockers->by_joiner, g_hash_table_unref);
    g_free(blockers);
}

static const struct task_snapshot *task_at(const Blockers *blockers, guint index)
{
    return &g_array_index(blockers->tasks, struct task_snapshot, index);
}

static void index_threads(Blockers *blockers)
{
    if (blockers->by_small_id)
        return;
    blockers->by_small_id = g_hash_table_new(nullptr, nullptr);
    blockers->by_joiner = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < blockers->tasks->len; i++) {
        const struct task_snapshot *task = task_at(blockers, i);
        void *tid = GUINT_TO_POINTER(task->tid);
        g_auto(MonoThread) thread = {};
        if (!mono_thread_read(blockers->process->mono_threads, blockers->memory, task->tid,
                              task->thread_pointer, &thread))
            continue;
        g_hash_table_insert(blockers->by_small_id, GUINT_TO_POINTER(thread.small_id), tid);
        g_autoptr(GArray) joiners = mono_thread_joiners(blockers->memory, &thread);
        for (guint j = 0; j < MIN(joiners->len, blockers->tasks->len); j++)
            g_hash_table_insert(blockers->by_joiner,
                                GSIZE_TO_POINTER(g_array_index(joiners, uint64_t, j)), tid);
    }
}

static pid_t find_joined(Blockers *blockers, uint64_t futex)
{
    index_threads(blockers);
    uint64_t word = futex & -sizeof(uint64_t);
    for (uint64_t start = word; futex - start < CONDITION_SIZE; start -= sizeof(uint64_t)) {
        void *tid = g_hash_table_lookup(blockers->by_joiner, GSIZE_TO_POINTER(start));
        if (tid)
            return GPOINTER_TO_INT(tid);
    }
    return 0;
}

static pid_t find_native_owner(const Blockers *blockers, Memory *memory, uint64_t futex)
{
    NativeMutex mutex;
    if (futex % sizeof(uint64_t) || !memory_read(memory, futex, &mutex, sizeof mutex) ||
        mutex.futex != NATIVE_MUTEX_CONTENDED || !mutex.users ||
        mutex.users > NATIVE_MUTEX_USER_LIMIT ||
        (mutex.kind & NATIVE_MUTEX_KIND_MASK) >= NATIVE_MUTEX_KINDS)
        return 0;
    for (guint i = 0; i < blockers->tasks->len; i++)
        if (task_at(blockers, i)->inner_tid == mutex.owner)
            return task_at(blockers, i)->tid;
    return 0;
}

static pid_t find_by_pthread(const Blockers *blockers, uint64_t pthread)
{
    for (guint i = 0; pthread && i < blockers->tasks->len; i++)
        if (task_at(blockers, i)->thread_pointer == pthread)
            return task_at(blockers, i)->tid;
    return 0;
}

pid_t blockers_find(Blockers *blockers, Memory *memory, const ThreadView *view)
{
    const MonoLock *lock = view->awaited;
    if (lock && (lock->wait != MONO_LOCK_ENTERING || !lock->owner))
        return 0;
    if (lock) {
        index_threads(blockers);
        return GPOINTER_TO_INT(
            g_hash_table_lookup(blockers->by_small_id, GUINT_TO_POINTER(lock->owner)));
    }
    if (view->lock_state == view->futex)
        return find_native_owner(blockers, memory, view->futex);
    if (view->lock_state)
        return find_by_pthread(blockers, memory_read_u64(memory, view->lock_state));
    /* Thread.Join sleeps on a local variable. */
    bool local = view->futex >= view->mono.stack_low && view->futex < view->mono.stack_high;
    return local ? find_joined(blockers, view->futex) : 0;
}
