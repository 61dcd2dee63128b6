/* Waits for monitors: who waited, for what and how long, and who held it. */
#include "loader/threads/lock_order.h"
#include "loader/threads/lock_probes.h"
#include "loader/threads/lock_waiters.h"

#include <bpf/bpf.h>

#define LAUNCH_TIME (300 * NS_PER_MS)
#define LAUNCH_TICK (5 * NS_PER_MS)
/* A list of threads is trusted while the Process still knows of those that have ended. */
#define LIST_LIFE NS_PER_SECOND
/* A hundred times what it takes to list one. */
#define LIST_PAUSE_PER_THREAD NS_PER_MS

/* A probed wait costs 2 to 4 us, so this many a second take up to 2% of a CPU. */
static int probe_rate = 5000;

static const GOptionEntry options[] = {
    {"lock-probe-rate", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &probe_rate,
     "Waits a second above which locks are timed in the kernel", "N"},
    {},
};

typedef struct {
    uint64_t watched_since;
    bool described; /* to BPF */
    LockOrders *orders;
    GArray *threads; /* of MonoThread, to say who has a small id; or nullptr */
    uint64_t listed_at;
} LockProcess;

typedef struct {
    LockProbes *probes;
    GHashTable *processes; /* LockProcess by Process */
} State;

static void lock_process_free(LockProcess *known)
{
    lock_orders_free(known->orders);
    g_clear_pointer(&known->threads, g_array_unref);
    g_free(known);
}

static bool prepare(Recorder *recorder, void *data, GError **error)
{
    *(State *)data = (State){
        lock_probes_new(recorder, MAX(probe_rate, 0)),
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)lock_process_free)};
    return task_list_prepare(recorder, data, error);
}

static void release(void *data)
{
    State *state = data;
    g_clear_pointer(&state->probes, lock_probes_free);
    g_clear_pointer(&state->processes, g_hash_table_unref);
}

static bool attach([[maybe_unused]] Recorder *recorder, void *state, const ProbeTarget *target,
                   GError **error)
{
    return lock_probes_attach(((State *)state)->probes, target, error);
}

static void detach([[maybe_unused]] Recorder *recorder, void *state, const ProbeTarget *target)
{
    lock_probes_detach(((State *)state)->probes, target);
}

static void list_threads(Process *process, LockProcess *known)
{
    g_clear_pointer(&known->threads, g_array_unref);
    known->listed_at = clock_now();
    known->threads = mono_threads_list(process->mono_threads, address_space_memory(process->space),
                                       address_space_proc(process->space));
}

/* It can be done once the runtime has attached its first thread. */
static void describe_runtime(Recorder *recorder, Process *process, LockProcess *known)
{
    if (!mono_threads_info_slot(process->mono_threads))
        list_threads(process, known);
    const struct task_slot *slot = mono_threads_info_slot(process->mono_threads);
    if (!slot)
        return;
    struct lock_runtime runtime = {*mono_runtime_layout(process->runtime), *slot,
                                   MONO_THREAD_INFO_SMALL_ID, MONO_THREAD_INFO_STACK_HIGH};
    bpf_map_update_elem(bpf_map__fd(recorder->bpf->maps.lock_runtimes), &process->serial, &runtime,
                        BPF_ANY);
    lock_waiters_adopt(recorder, process, known->watched_since);
    known->described = true;
}

static void process_ready([[maybe_unused]] Recorder *recorder, void *state, Process *process)
{
    LockProcess *known = g_new(LockProcess, 1);
    *known = (LockProcess){.watched_since = clock_now(), .orders = lock_orders_new()};
    g_hash_table_insert(((State *)state)->processes, process, known);
}

static void process_ended(Recorder *recorder, void *state, Process *process,
                          [[maybe_unused]] uint64_t time)
{
    g_hash_table_remove(((State *)state)->processes, process);
    bpf_map_delete_elem(bpf_map__fd(recorder->bpf->maps.lock_runtimes), &process->serial);
}

static uint64_t tick(Recorder *recorder, void *data, uint64_t now)
{
    State *state = data;
    uint64_t next = lock_probes_tick(state->probes, now);
    GHashTableIter each;
    void *process, *known;
    for (g_hash_table_iter_init(&each, state->processes);
         g_hash_table_iter_next(&each, &process, &known);)
        if (!((LockProcess *)known)->described)
            describe_runtime(recorder, process, known);
    /* A program that has just been launched is soon ready, and may contend at once. */
    bool launching = recorder->command && now < recorder->journal.start + LAUNCH_TIME;
    return launching ? MIN(next, now + LAUNCH_TICK) : next;
}

static void flush(Recorder *recorder, void *state, [[maybe_unused]] uint64_t now)
{
    GHashTableIter each;
    void *known;
    for (g_hash_table_iter_init(&each, ((State *)state)->processes);
         g_hash_table_iter_next(&each, nullptr, &known);)
        lock_orders_refresh(((LockProcess *)known)->orders, recorder);
}

/* Small ids are reused, so the thread that has one now had it at `time` only if it was alive. */
static pid_t find_listed_owner(Process *process, const GArray *threads, uint32_t small_id,
                               uint64_t time)
{
    for (guint i = 0; i < threads->len; i++) {
        const MonoThread *thread = &g_array_index(threads, MonoThread, i);
        if (thread->small_id != small_id)
            continue;
        const ProfileThread *stored =
            profile_thread(process->journal->profile, process_thread(process, thread->tid));
        bool was_alive = stored->start <= time && (!stored->end || stored->end >= time);
        return was_alive ? thread->tid : 0;
    }
    return 0;
}

static pid_t find_owner(Process *process, LockProcess *known, uint32_t small_id, uint64_t time)
{
    uint64_t age = clock_now() - known->listed_at;
    pid_t tid = age < LIST_LIFE ? find_listed_owner(process, known->threads, small_id, time) : 0;
    if (tid || (known->threads && age < known->threads->len * LIST_PAUSE_PER_THREAD))
        return tid;
    list_threads(process, known);
    return find_listed_owner(process, known->threads, small_id, time);
}

static Sample wait_sample(Recorder *recorder, Process *process, LockProcess *known,
                          const struct lock_record *wait)
{
    Profile *profile = recorder->journal.profile;
    Sample sample = process_sample(process, &wait->header);
    sample.value = wait->waited;
    sample.count = MAX(wait->count, 1);
    sample.flags = wait->header.kind & LOCK_ESTIMATED ? SAMPLE_ESTIMATED : 0;
    sample.label = process_class_name(process, wait->klass);
    sample.stack = wait->stack
                       ? lock_stack_trim(profile, stack_table_find(recorder->stacks, wait->stack))
                       : journal_marker(&recorder->journal, 0, "[caller not sampled]");
    pid_t holder = wait->holder.tid;
    if (!holder && wait->owner && known)
        holder = find_owner(process, known, wait->owner, sample.time);
    sample.peer_thread = holder ? process_thread(process, holder) : 0;
    sample.peer_stack =
        lock_stack_trim(profile, stack_table_find(recorder->stacks, wait->holder.stack));
    return sample;
}

static void record(Recorder *recorder, void *data, Process *process,
                   const struct record_header *header, size_t size)
{
    State *state = data;
    LockProcess *known = g_hash_table_lookup(state->processes, process);
    if (!(header->kind & LOCK_ORDER)) {
        const struct lock_record *wait = (const struct lock_record *)header;
        lock_probes_count(state->probes, wait->count);
        Sample sample = wait_sample(recorder, process, known, wait);
        profile_add_sample(recorder->journal.profile, EVENT_LOCK, &sample);
    } else if (known) {
        lock_orders_add(known->orders, recorder, process, (const struct lock_order_record *)header,
                        size);
    }
}

/* The waits that have not ended are the ones that matter most in a process that hangs. */
static void add_unfinished(Recorder *recorder, Process *process, LockProcess *known, uint64_t now)
{
    g_autoptr(GArray) waits = lock_waiters_list(recorder, process, now);
    known->listed_at = 0; /* their owners are worth a new list */
    for (guint i = 0; i < waits->len; i++) {
        Sample sample =
            wait_sample(recorder, process, known, &g_array_index(waits, struct lock_record, i));
        recorder_add_own_sample(recorder, EVENT_LOCK, &sample);
    }
}

static void stop(Recorder *recorder, void *state, uint64_t now)
{
    GHashTableIter each;
    void *process, *known;
    for (g_hash_table_iter_init(&each, ((State *)state)->processes);
         g_hash_table_iter_next(&each, &process, &known);)
        add_unfinished(recorder, process, known, now);
    recorder->bpf->bss->lock_stopped = true;
}

SOURCE(lock, .event = EVENT_LOCK, .id = SOURCE_LOCK, .by_default = true,
       .state_size = sizeof(State), .options = options, .prepare = prepare, .attach = attach,
       .detach = detach, .process_ready = process_ready, .process_ended = process_ended,
       .record = record, .tick = tick, .flush = flush, .stop = stop, .release = release);
