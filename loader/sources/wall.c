/*
 * Where each thread's elapsed time goes. BPF reports a wait when it ends. One that goes on and on
 * is paid out here meanwhile, a second at a time, and what has been paid is taken off at its end.
 */
#include "bpf/wall.h"
#include "loader/cpu_clock.h"
#include "loader/threads/look.h"
#include "loader/threads/wait_reason.h"

#include <bpf/bpf.h>

/* BPF is sure to report a wait that is this long, so that the payment can be taken off. */
#define LONG_WAIT NS_PER_SECOND

/* Where a thread was last seen doing one kind of thing. */
typedef struct {
    uint64_t stack; /* its key, or 0 */
    long system_call;
} Place;

typedef struct {
    Place running, short_wait;
    /* The wait that it is in, as the task list last showed it. */
    Place long_wait;
    uint64_t switches, wait_start, paid;
} WallThread;

typedef struct {
    GHashTable *threads; /* WallThread by tid */
    uint64_t start;
    unsigned generation;
} State;

static bool prepare(Recorder *recorder, void *state, GError **error)
{
    ((State *)state)->threads = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return task_list_prepare(recorder, state, error);
}

static bool start(Recorder *recorder, void *state, GError **error)
{
    if (recorder->command) {
        recorder->bpf->bss->wall_launched = true;
        recorder->bpf->bss->wall_start = ((State *)state)->start = clock_now();
    }
    return cpu_clock_attach(recorder->programs, recorder->bpf->progs.wall_run, recorder->frequency,
                            error);
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->threads, g_hash_table_unref);
}

/* When attaching, the recording's clock starts after the sources do. */
static uint64_t tick(Recorder *recorder, void *state, [[maybe_unused]] uint64_t now)
{
    if (!recorder->command)
        recorder->bpf->bss->wall_start = ((State *)state)->start = recorder->journal.start;
    return NEVER;
}

static WallThread *get_thread(State *state, pid_t tid)
{
    WallThread *thread = g_hash_table_lookup(state->threads, GINT_TO_POINTER(tid));
    if (!thread)
        g_hash_table_insert(state->threads, GINT_TO_POINTER(tid), thread = g_new0(WallThread, 1));
    return thread;
}

typedef struct {
    Recorder *recorder;
    Process *process;
    Sample sample;   /* its thread and flags */
    uint64_t end;    /* of the time that is being added, by clock_now */
    bool is_counted; /* BPF has counted the next sample as taken */
} Entry;

static Entry entry_new(Recorder *recorder, Process *process, pid_t tid, uint64_t end)
{
    return (Entry){
        recorder, process, {.thread = process_thread(process, tid), .count = 1}, end, false};
}

static void add_time(Entry *entry, StackId stack, WaitReason reason, uint64_t ns)
{
    Journal *journal = &entry->recorder->journal;
    Sample sample = entry->sample;
    sample.time = journal_time(journal, entry->end - ns);
    sample.value = ns;
    sample.stack = stack ? stack : journal_marker(journal, 0, "[not sampled]");
    sample.label = journal_string(journal, reason.name);
    sample.flags |= reason.idle ? SAMPLE_IDLE : 0;
    if (entry->is_counted)
        profile_add_sample(journal->profile, EVENT_WALL, &sample);
    else if (ns)
        recorder_add_own_sample(entry->recorder, EVENT_WALL, &sample);
    entry->is_counted = false;
}

static void add_wait(Entry *entry, Place place, uint64_t ns)
{
    StackId stack = stack_table_find(entry->recorder->stacks, place.stack);
    add_time(entry, stack,
             stack ? wait_reason_find(entry->process, stack, place.system_call)
                   : (WaitReason){"short waits", false},
             ns);
}

/* Time that no stack was taken for goes to the last of its kind that the thread had. */
static void add_unreported(Entry *entry, const WallThread *thread, struct wall_time time)
{
    StackId running = stack_table_find(entry->recorder->stacks, thread->running.stack);
    entry->sample.flags = SAMPLE_ESTIMATED;
    add_time(entry, running, (WaitReason){WALL_RUNNING, false}, time.running);
    add_time(entry, running, wait_reason_find(entry->process, running, PREEMPTED_CALL),
             time.preempted);
    if (time.blocked)
        add_wait(entry, thread->short_wait, time.blocked);
}

/* What is still to pay of a wait that began at `start` and has lasted `ns`. */
static uint64_t unpaid(const WallThread *thread, uint64_t start, uint64_t ns)
{
    return start == thread->wait_start ? ns - MIN(thread->paid, ns) : ns;
}

static void end_thread(State *state, Entry *entry, const struct wall_record *end)
{
    add_unreported(entry, get_thread(state, end->header.tid), end->time);
    g_hash_table_remove(state->threads, GUINT_TO_POINTER(end->header.tid));
}

static void record(Recorder *recorder, void *data, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    State *state = data;
    const struct wall_record *wall = (const struct wall_record *)header;
    WallThread *thread = get_thread(state, header->tid);
    Place place = {wall->stack, wall->system_call};
    Entry entry = entry_new(recorder, process, header->tid, header->time);
    entry.is_counted = true;
    switch (header->kind) {
    case WALL_WAIT:
        entry.end += wall->time.blocked;
        add_wait(&entry, place, unpaid(thread, header->time, wall->time.blocked));
        break;
    case WALL_SAMPLED_WAIT:
        entry.sample.flags = SAMPLE_ESTIMATED;
        add_wait(&entry, thread->short_wait = place, wall->time.blocked);
        break;
    case WALL_RUN:
        thread->running = place;
        add_unreported(&entry, thread, wall->time);
        break;
    default:
        end_thread(state, &entry, wall);
    }
}

static void process_ended(Recorder *recorder, void *state, [[maybe_unused]] Process *ended,
                          [[maybe_unused]] uint64_t time)
{
    int queue = bpf_map__fd(recorder->bpf->maps.wall_last_ends);
    for (struct wall_record end; !bpf_map_lookup_and_delete_elem(queue, nullptr, &end);) {
        Process *process =
            g_hash_table_lookup(recorder->processes, GUINT_TO_POINTER(end.header.process));
        if (!process)
            continue;
        Entry entry = entry_new(recorder, process, end.header.tid, end.header.time);
        end_thread(state, &entry, &end);
    }
}

/* A thread that BPF has not met has been doing the same since the start. */
static struct wall_account read_account(const Recorder *recorder, const State *state,
                                        const struct task_snapshot *task)
{
    struct wall_account account;
    uint32_t key = task->kernel_tid;
    if (bpf_map_lookup_elem(bpf_map__fd(recorder->bpf->maps.wall_accounts), &key, &account))
        account = (struct wall_account){.switched_at = MAX(state->start, task->start_time),
                                        .is_blocked = task->state != 0};
    return account;
}

typedef struct {
    const struct task_snapshot *task;
    WallThread *thread;
    uint64_t start, ns;
} Sleeper;

static bool has_stack(const Sleeper *sleeper)
{
    return sleeper->thread->long_wait.stack && sleeper->thread->switches == sleeper->task->switches;
}

static void find_stacks(Recorder *recorder, State *state, Process *process, const GArray *sleepers)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(nullptr, nullptr);
    for (const Sleeper *each = (Sleeper *)sleepers->data, *end = each + sleepers->len; each < end;
         each++)
        if (!has_stack(each))
            g_hash_table_add(tids, GUINT_TO_POINTER(each->task->tid));
    if (!g_hash_table_size(tids))
        return;
    g_autoptr(GPtrArray) views =
        look_at_threads(recorder, process, LOOK_STACKS, look_is_listed, tids);
    for (guint i = 0; i < views->len; i++) {
        const ThreadView *view = views->pdata[i];
        WallThread *thread = get_thread(state, view->task.tid);
        thread->switches = view->task.switches;
        thread->long_wait =
            (Place){stack_table_keep(recorder->stacks, view->stack),
                    view->task.state & TASK_STATE_STOPPED ? STOPPED_CALL : view->task.system_call};
    }
}

/* Closes a live thread's account, but for the wait that it is in. */
static void settle(Recorder *recorder, Process *process, const Sleeper *sleeper,
                   struct wall_account *account, uint64_t now)
{
    uint64_t since_switch = now > account->switched_at ? now - account->switched_at : 0;
    if (!account->is_blocked)
        *(sleeper->task->on_cpu ? &account->unreported.running : &account->unreported.preempted) +=
            since_switch;
    Entry entry = entry_new(recorder, process, sleeper->task->tid, now);
    add_unreported(&entry, sleeper->thread, account->unreported);
}

/* Pays out the waits that are going on: the long ones, or at the `last` all. */
static void pay_sleepers(Recorder *recorder, State *state, Process *process, uint64_t now,
                         bool last)
{
    g_autoptr(GArray) tasks = task_list_read(recorder, process->pid);
    g_autoptr(GArray) sleepers = g_array_new(false, false, sizeof(Sleeper));
    for (guint i = 0; i < tasks->len; i++) {
        const struct task_snapshot *task = &g_array_index(tasks, struct task_snapshot, i);
        struct wall_account account = read_account(recorder, state, task);
        bool sleeps = account.is_blocked && now > account.switched_at;
        Sleeper sleeper = {task, get_thread(state, task->tid),
                           account.waited ? account.wait_start : account.switched_at,
                           account.waited + (sleeps ? now - account.switched_at : 0)};
        if (last)
            settle(recorder, process, &sleeper, &account, now);
        if (last ? sleeper.ns != 0 : sleeps && sleeper.ns >= LONG_WAIT)
            g_array_append_val(sleepers, sleeper);
    }
    find_stacks(recorder, state, process, sleepers);
    for (const Sleeper *each = (Sleeper *)sleepers->data, *end = each + sleepers->len; each < end;
         each++) {
        Entry entry = entry_new(recorder, process, each->task->tid, now);
        WallThread *thread = each->thread;
        uint64_t ns = unpaid(thread, each->start, each->ns);
        if (last) {
            /* One that has just woken is taken to have been in the last wait known of it. */
            bool is_long = has_stack(each) || each->start == thread->wait_start;
            add_wait(&entry, is_long ? thread->long_wait : thread->short_wait, ns);
        } else if (has_stack(each)) {
            add_wait(&entry, thread->long_wait, ns);
            thread->wait_start = each->start;
            thread->paid = each->ns;
        }
    }
}

static void pay_all(Recorder *recorder, State *state, uint64_t now, bool last)
{
    GHashTableIter each;
    void *process;
    for (g_hash_table_iter_init(&each, recorder->processes);
         g_hash_table_iter_next(&each, nullptr, &process);)
        pay_sleepers(recorder, state, process, now, last);
}

static void refresh_keys([[maybe_unused]] void *tid, void *value, void *stacks)
{
    const WallThread *thread = value;
    stack_table_find(stacks, thread->running.stack);
    stack_table_find(stacks, thread->short_wait.stack);
    stack_table_find(stacks, thread->long_wait.stack);
}

static void flush(Recorder *recorder, void *data, uint64_t now)
{
    State *state = data;
    if (state->generation != recorder->journal.generation)
        g_hash_table_foreach(state->threads, refresh_keys, recorder->stacks);
    state->generation = recorder->journal.generation;
    if (recorder->bpf->bss->wall_start)
        pay_all(recorder, state, now, false);
}

static void stop(Recorder *recorder, void *state, uint64_t now)
{
    if (!recorder->bpf->bss->wall_start)
        return;
    recorder->bpf->bss->wall_start = 0;
    pay_all(recorder, state, now, true);
}

SOURCE(wall, .event = EVENT_WALL, .id = SOURCE_WALL, .state_size = sizeof(State),
       .prepare = prepare, .start = start, .record = record, .process_ended = process_ended,
       .tick = tick, .flush = flush, .stop = stop, .release = release);
