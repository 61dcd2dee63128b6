#include "loader/threads/deadlock.h"

static ThreadView *find_view(GHashTable *views, pid_t tid)
{
    return g_hash_table_lookup(views, GINT_TO_POINTER(tid));
}

/* A thread waits for at most one other, so following these finds every cycle in linear time. */
static ThreadView *next_in_chain(GHashTable *views, const ThreadView *view)
{
    /* A thread that was stopped just as it got the lock still seems to be asking for it. */
    bool has_it = view->blocker == (pid_t)view->task.tid && (view->awaited || !view->task.state);
    return view->timed || has_it ? nullptr : find_view(views, view->blocker);
}

static void add_cycle(GHashTable *views, ThreadView *member, GPtrArray *deadlocks,
                      GHashTable *doubtful)
{
    ThreadView *first = member;
    bool together = member->look;
    for (ThreadView *view = next_in_chain(views, member); view != member;
         view = next_in_chain(views, view)) {
        together &= view->look == member->look;
        first = view->task.tid < first->task.tid ? view : first;
    }
    g_autoptr(GPtrArray) cycle = g_ptr_array_new();
    for (ThreadView *view = first; !cycle->len || view != first;
         view = next_in_chain(views, view)) {
        g_ptr_array_add(cycle, view);
        if (!together)
            g_hash_table_add(doubtful, GUINT_TO_POINTER(view->task.tid));
    }
    if (together)
        g_ptr_array_add(deadlocks, g_steal_pointer(&cycle));
}

static int compare_cycles(const void *left, const void *right)
{
    const ThreadView *a = (*(GPtrArray *const *)left)->pdata[0];
    const ThreadView *b = (*(GPtrArray *const *)right)->pdata[0];
    return (int)a->task.tid - (int)b->task.tid;
}

GPtrArray *deadlocks_find(GHashTable *views, GHashTable *doubtful)
{
    GPtrArray *deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) reached_from = g_hash_table_new(nullptr, nullptr);
    GHashTableIter each;
    void *start;
    for (g_hash_table_iter_init(&each, views); g_hash_table_iter_next(&each, nullptr, &start);) {
        ThreadView *view = start;
        if (g_hash_table_contains(reached_from, view))
            continue;
        for (; view && !g_hash_table_contains(reached_from, view);
             view = next_in_chain(views, view))
            g_hash_table_insert(reached_from, view, start);
        if (view && g_hash_table_lookup(reached_from, view) == start)
            add_cycle(views, view, deadlocks, doubtful);
    }
    g_ptr_array_sort(deadlocks, compare_cycles);
    return deadlocks;
}
