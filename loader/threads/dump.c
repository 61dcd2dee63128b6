/*
 * A thread that sleeps, or waits for a CPU, is read where it lies. One that runs is caught by the
 * CPU clock. One that keeps changing between the two is tried both ways until either works.
 */
#include "loader/threads/dump.h"

#include "loader/cpu_clock.h"
#include "loader/threads/deadlock.h"
#include "symres/mono/thread_waits.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#define RETRY_PAUSE (NS_PER_MS / 2)
#define PATIENCE (2 * NS_PER_SECOND)          /* for a thread's stack */
#define CYCLE_PATIENCE (NS_PER_SECOND / 4)    /* for a cycle to hold still */
#define FLUTTER_PATIENCE (15 * NS_PER_SECOND) /* the same, under back-to-back collections */

enum {
    SAMPLING_FREQUENCY = 3001,
    FLUTTER_SWITCHES = 100, /* within CYCLE_PATIENCE */
};

typedef struct {
    Session *session;
    Recorder *recorder;
    Process *process;
    GHashTable *views;   /* ThreadView by tid */
    GHashTable *missing; /* the tids that have none yet */
} Collector;

static void keep(Collector *collector, ThreadView *view)
{
    void *tid = GUINT_TO_POINTER(view->task.tid);
    g_hash_table_insert(collector->views, tid, view);
    g_hash_table_remove(collector->missing, tid);
}

static void look_at_missing(Collector *collector)
{
    g_autoptr(GPtrArray) views =
        look_at_threads(collector->recorder, collector->process, LOOK_STACKS | LOOK_LOCKS,
                        look_is_listed, collector->missing);
    g_ptr_array_set_free_func(views, nullptr);
    for (guint i = 0; i < views->len; i++)
        keep(collector, views->pdata[i]);
}

/* Takes the samples that have come, asks for the others, and forgets threads that have ended. */
static void sample_missing(Collector *collector)
{
    int samples = bpf_map__fd(collector->recorder->bpf->maps.task_samples);
    g_autoptr(GArray) tasks = task_list_read(collector->recorder, collector->process->pid);
    g_autoptr(GList) tids = g_hash_table_get_keys(collector->missing);
    for (const GList *each = tids; each; each = each->next) {
        uint32_t tid = GPOINTER_TO_UINT(each->data);
        const struct task_snapshot *task = task_list_find(tasks, tid);
        struct task_sample sample = {};
        if (!task) {
            g_hash_table_remove(collector->missing, each->data);
        } else if (bpf_map_lookup_elem(samples, &tid, &sample)) {
            bpf_map_update_elem(samples, &tid, &sample, BPF_NOEXIST);
        } else if (sample.stack) {
            session_run(collector->session, 0, nullptr, 0);
            keep(collector, look_at_sample(collector->recorder, collector->process, task, &sample));
            bpf_map_delete_elem(samples, &tid);
        }
    }
}

/* A thread is listed even if its stack could not be had. */
static void give_up(Collector *collector, const GArray *tasks)
{
    for (guint i = 0; i < tasks->len; i++) {
        const struct task_snapshot *task = &g_array_index(tasks, struct task_snapshot, i);
        if (look_is_listed(task, collector->missing))
            keep(collector, look_at_sample(collector->recorder, collector->process, task,
                                           &(struct task_sample){.stack = STACK_UNREADABLE}));
    }
}

static bool collect(Collector *collector, GError **error)
{
    Recorder *recorder = collector->recorder;
    g_autoptr(GArray) tasks = task_list_read(recorder, collector->process->pid);
    for (guint i = 0; i < tasks->len; i++)
        g_hash_table_add(collector->missing,
                         GUINT_TO_POINTER(g_array_index(tasks, struct task_snapshot, i).tid));
    look_at_missing(collector);
    if (g_hash_table_size(collector->missing) &&
        !cpu_clock_attach(recorder->programs, recorder->bpf->progs.task_sample, SAMPLING_FREQUENCY,
                          error))
        return false;
    for (uint64_t deadline = clock_now() + PATIENCE;
         g_hash_table_size(collector->missing) && clock_now() < deadline;) {
        sample_missing(collector);
        session_run(collector->session, clock_now() + RETRY_PAUSE, nullptr, 0);
        look_at_missing(collector);
    }
    give_up(collector, tasks);
    return g_hash_table_size(collector->views) ||
           loader_fail(error, "process %d has exited", collector->process->pid);
}

static bool is_whole(const Profile *profile, StackId stack)
{
    while (stack && profile_stack_caller(profile, stack))
        stack = profile_stack_caller(profile, stack);
    return stack &&
           profile_frame(profile, profile_stack_frame(profile, stack))->kind != FRAME_MARKER;
}

/*
 * Each collection signals even a deadlocked thread, which then runs for a moment on top of its
 * wait. Seen at such a moment, it would break the cycle. A sample's stack can be broken then, too.
 */
static bool is_passing(const Process *process, const ThreadView *view)
{
    bool in_own_wait = view->futex && !mono_thread_is_parked(&view->mono, view->futex);
    return !in_own_wait && (!view->task.state || view->suspended) && view->mono.info &&
           (wait_reason_has_owner(process, view->stack) ||
            (view->task.on_cpu && !is_whole(process->journal->profile, view->stack)));
}

static void doubt_passing_threads(const Collector *collector, GHashTable *doubtful)
{
    GHashTableIter each;
    void *tid, *view;
    for (g_hash_table_iter_init(&each, collector->views);
         g_hash_table_iter_next(&each, &tid, &view);)
        if (is_passing(collector->process, view))
            g_hash_table_add(doubtful, tid);
}

static void look_again_at(Collector *collector, GHashTable *tids)
{
    g_autoptr(GPtrArray) views =
        look_again(collector->recorder, collector->process, collector->views, tids);
    for (guint i = views->len; i--;)
        if (!is_passing(collector->process, views->pdata[i]))
            keep(collector, g_ptr_array_steal_index_fast(views, i));
}

static bool any_switched(const Collector *collector, const GArray *before, GHashTable *tids,
                         uint64_t times)
{
    g_autoptr(GArray) tasks = task_list_read(collector->recorder, collector->process->pid);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task_snapshot *task = &g_array_index(tasks, struct task_snapshot, i);
        const struct task_snapshot *earlier = task_list_find(before, task->tid);
        if (earlier && look_is_listed(task, tids) && task->switches - earlier->switches >= times)
            return true;
    }
    return false;
}

/* Looks again at the cycles whose threads were seen at different moments. */
static GPtrArray *settle_deadlocks(Collector *collector)
{
    g_autoptr(GArray) before = task_list_read(collector->recorder, collector->process->pid);
    for (uint64_t began = clock_now(), deadline = began + CYCLE_PATIENCE;;) {
        g_autoptr(GHashTable) doubtful = g_hash_table_new(nullptr, nullptr);
        g_autoptr(GPtrArray) deadlocks = deadlocks_find(collector->views, doubtful);
        /* Threads that keep being woken take many more tries, and a whole cycle is worth them. */
        uint64_t often = g_hash_table_size(doubtful) ? 1 : FLUTTER_SWITCHES;
        doubt_passing_threads(collector, doubtful);
        if (clock_now() > deadline && any_switched(collector, before, doubtful, often))
            deadline = began + FLUTTER_PATIENCE;
        if (!g_hash_table_size(doubtful) || clock_now() > deadline)
            return g_steal_pointer(&deadlocks);
        g_usleep(RETRY_PAUSE / 1000);
        look_again_at(collector, doubtful);
    }
}

static int compare_tids(const void *left, const void *right)
{
    return (int)(*(ThreadView *const *)left)->task.tid -
           (int)(*(ThreadView *const *)right)->task.tid;
}

ThreadDump *thread_dump_take(Session *session, Process *process, GError **error)
{
    g_autoptr(GHashTable) views =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)thread_view_free);
    g_autoptr(GHashTable) missing = g_hash_table_new(nullptr, nullptr);
    Collector collector = {session, session_recorder(session), process, views, missing};
    if (!collect(&collector, error))
        return nullptr;

    ThreadDump *dump = g_new(ThreadDump, 1);
    *dump = (ThreadDump){process, g_ptr_array_new_with_free_func((GDestroyNotify)thread_view_free),
                         settle_deadlocks(&collector)};
    GHashTableIter each;
    void *view;
    for (g_hash_table_iter_init(&each, views); g_hash_table_iter_next(&each, nullptr, &view);)
        g_ptr_array_add(dump->threads, view);
    g_hash_table_steal_all(views);
    g_ptr_array_sort(dump->threads, compare_tids);
    return dump;
}

void thread_dump_free(ThreadDump *dump)
{
    g_ptr_array_unref(dump->deadlocks);
    g_ptr_array_unref(dump->threads);
    g_free(dump);
}

const ThreadView *thread_dump_find(const ThreadDump *dump, pid_t tid)
{
    const ThreadView *key = &(ThreadView){.task.tid = tid};
    ThreadView **found =
        bsearch(&key, dump->threads->pdata, dump->threads->len, sizeof key, compare_tids);
    return found ? *found : nullptr;
}
