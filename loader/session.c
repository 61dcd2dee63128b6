#include "loader/session.h"

#include "loader/description.h"
#include "loader/likely_runtimes.h"
#include "loader/mapping_watch.h"
#include "loader/process_table.h"
#include "symres/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

/*
 * While urgent records keep coming we read them in batches, between naps: each wake-up costs more
 * than a sample. A nap is a small share of the program's age, which bounds what a sudden end loses.
 */
#define SHORTEST_NAP NS_PER_MS
#define LONGEST_NAP (25 * NS_PER_MS)
#define NAPS_PER_AGE 100
#define SLEEP (100 * NS_PER_MS)
/* How long the last generation's code is kept, for the stacks that were under way in it. */
#define HANDOVER (NS_PER_SECOND / 2)
/* So that a flood of records cannot keep us from signals and deadlines. */
#define LONGEST_DRAIN (50 * NS_PER_MS)

enum {
    /* Stacks, frames and strings, at some 40 bytes each and with two generations alive. */
    GENERATION_LIMIT = 300000,
    RECORDS_PER_CLOCK_CHECK = 64,
    COUNTING_TRIES = 16,
    MOST_FDS = 8,
    /* New code must be named before it is freed, even when the target keeps every CPU busy. */
    OWN_NICENESS = -10,
};

struct Session {
    Recorder recorder;
    ModuleCache *modules;
    SourceSet *sources;
    ProcessTable *processes;
    MappingWatch *mappings;
    struct ring_buffer *ring;
    uint64_t drain_until;
    unsigned records, urgent_records, generation_limit;
    uint64_t last_exec, renewed_at, retired_at;
    uint32_t retirements;            /* at the last nap */
    uint64_t cpu_before, bpf_before; /* the cost of earlier recordings */
};

static int handle_record(void *data, void *bytes, size_t size)
{
    Session *session = data;
    const struct record_header *record = bytes;
    mapping_watch_deliver(session->mappings, record->time);
    if (record->type == RECORD_EXEC)
        session->last_exec = record->time;
    if (record->type == RECORD_SHUTDOWN)
        return 0; /* it has woken us, which is all that it is for */
    if (record->type >= RECORD_EXEC) {
        process_table_add(session->processes, record);
    } else {
        Process *process = process_table_get(session->processes, record);
        if (record->type < SOURCES)
            source_set_record(session->sources, process, record, size);
        else if (record->type == RECORD_CLASS)
            process_add_class(process, bytes);
        else
            stack_table_add(session->recorder.stacks, process, record);
    }
    session->urgent_records += record->type == RECORD_CODE || record->type == RECORD_STACK_WINDOW;
    return ++session->records % RECORDS_PER_CLOCK_CHECK == 0 && clock_now() > session->drain_until
               ? -EINTR
               : 0;
}

static void drain(Session *session, uint64_t until)
{
    uint64_t began = clock_now();
    session->drain_until = until;
    if (ring_buffer__consume(session->ring) >= 0)
        mapping_watch_deliver(session->mappings, began);
}

static uint64_t own_cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static void start_clock(Journal *journal, uint64_t start)
{
    journal->start = start;
    profile_info(journal->profile)->start_unix_ns =
        g_get_real_time() * 1000 - (clock_now() - start);
}

void session_begin(Session *session)
{
    if (!session->recorder.journal.start)
        start_clock(&session->recorder.journal, clock_now());
    (void)setpriority(PRIO_PROCESS, 0, OWN_NICENESS);
}

static bool set_up(Session *session, const SessionOptions *options, GError **error)
{
    Recorder *recorder = &session->recorder;
    if (!(recorder->programs = programs_open(&options->programs, error)))
        return false;
    recorder->bpf = recorder->programs->bpf;
    programs_select(recorder->programs, "core");
    if (options->extra_group)
        programs_select(recorder->programs, options->extra_group);
    if (!(session->sources = source_set_new(recorder, options->events, error)) ||
        !programs_load(recorder->programs, error))
        return false;
    recorder->prober = prober_new(recorder->programs);
    recorder->stacks = stack_table_new(&recorder->journal, recorder->programs);
    session->processes =
        process_table_new(recorder, session->sources, session->modules, options->all_lines);
    if (!(session->mappings = mapping_watch_new(process_table_map, session->processes, error)))
        return false;
    session->ring =
        ring_buffer__new(bpf_map__fd(recorder->bpf->maps.ring), handle_record, session, nullptr);
    if (!session->ring)
        return loader_fail(error, "cannot map the ring buffer: %s", g_strerror(errno));
    return programs_attach_tracepoints(recorder->programs, error) &&
           source_set_start(session->sources, error);
}

/* We hold some for each CPU, process and library, and the usual soft limit is 1024. */
static struct rlimit raise_descriptor_limit(void)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){before.rlim_max, before.rlim_max});
    return before;
}

Session *session_new(const SessionOptions *options, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->modules = module_cache_new();
    session->generation_limit =
        options->generation_limit ? options->generation_limit : GENERATION_LIMIT;
    session->recorder = (Recorder){.journal = {.profile = profile_new(), .generation = 1},
                                   .frequency = options->frequency,
                                   .planned = options->planned,
                                   .command = options->command,
                                   .descriptor_limit = raise_descriptor_limit(),
                                   .environment = options->command ? g_get_environ() : nullptr};
    Journal *journal = &session->recorder.journal;
    describe_machine(journal->profile);
    profile_info(journal->profile)->frequency = options->frequency;
    profile_info(journal->profile)->events = options->events;
    return set_up(session, options, error) ? g_steal_pointer(&session) : nullptr;
}

void session_free(Session *session)
{
    Recorder *recorder = &session->recorder;
    g_clear_pointer(&session->sources, source_set_free);
    ring_buffer__free(session->ring);
    g_clear_pointer(&session->mappings, mapping_watch_free);
    g_clear_pointer(&session->processes, process_table_free);
    g_clear_pointer(&recorder->stacks, stack_table_free);
    module_cache_free(session->modules);
    g_clear_pointer(&recorder->programs, programs_free);
    g_clear_pointer(&recorder->prober, prober_free);
    g_clear_pointer(&recorder->journal.previous, profile_free);
    profile_free(recorder->journal.profile);
    g_strfreev(recorder->environment);
    g_free(session);
}

Recorder *session_recorder(Session *session)
{
    return &session->recorder;
}

static bool has_perf_map(const Proc *proc)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", proc_inner_pid(proc));
    g_auto(Descriptor) fd = proc_open_own_file(proc, path, nullptr);
    return fd >= 0;
}

Process *session_attach(Session *session, pid_t pid, bool any_runtime, GError **error)
{
    uint64_t now = clock_now();
    g_autoptr(AddressSpace) space = address_space_open_shared(pid, session->modules, error);
    if (!space)
        return nullptr;
    if (!address_space_runtime_module(space) && !any_runtime &&
        !has_perf_map(address_space_proc(space))) {
        address_space_runtime(space, error);
        return nullptr;
    }
    session_begin(session);
    return process_table_attach(session->processes, g_steal_pointer(&space), now);
}

bool session_records(const Session *session, pid_t pid)
{
    return process_table_tracks(session->processes, pid);
}

void session_expect_exec(Session *session, pid_t pid)
{
    g_autoptr(GPtrArray) runtimes = likely_runtimes(session->modules, session->recorder.command);
    for (guint i = 0; i < runtimes->len; i++)
        if (module_binary(runtimes->pdata[i], nullptr))
            source_set_attach(session->sources, pid, runtimes->pdata[i]);
    session->recorder.bpf->bss->launched_pid = pid;
    session_begin(session);
}

/* Gives whether one of the first `count` of `polls` is readable. */
static bool wait_for(struct pollfd *polls, size_t count, size_t total, uint64_t until)
{
    const struct timespec timeout = clock_left(until);
    bool readable = false;
    if (ppoll(polls, total, &timeout, nullptr) > 0)
        for (size_t i = 0; i < count; i++)
            readable |= polls[i].revents != 0;
    return readable;
}

static uint64_t nap_length(Session *session, uint64_t now)
{
    /* A deferred stack is lost if code on it is freed before we get to it. */
    uint32_t retirements = session->recorder.bpf->bss->retirements;
    if (retirements != session->retirements)
        session->retired_at = now;
    session->retirements = retirements;
    bool code_is_freed = now - session->retired_at < NS_PER_SECOND;
    uint64_t age = now - MAX(session->last_exec, session->recorder.journal.start);
    return code_is_freed ? SHORTEST_NAP : CLAMP(age / NAPS_PER_AGE, SHORTEST_NAP, LONGEST_NAP);
}

bool session_run(Session *session, uint64_t deadline, const int *fds, size_t count)
{
    g_assert(count <= MOST_FDS);
    struct pollfd polls[MOST_FDS + 2];
    for (size_t i = 0; i < count; i++)
        polls[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    struct pollfd *ring = &polls[count], *mappings = &polls[count + 1];
    *ring = (struct pollfd){.fd = ring_buffer__epoll_fd(session->ring), .events = POLLIN};
    *mappings = (struct pollfd){.fd = mapping_watch_fd(session->mappings), .events = POLLIN};
    __u32 *wake_for = &session->recorder.bpf->bss->wake_for;

    for (;;) {
        /* Asking before the ring is read leaves no moment in which a record could be missed. */
        bool napping = mapping_watch_is_busy(session->mappings) || session->urgent_records;
        __atomic_store_n(wake_for, napping ? URGENCY_NOW : URGENCY_SOON, __ATOMIC_SEQ_CST);
        session->urgent_records = 0;
        drain(session, clock_now() + LONGEST_DRAIN);
        napping |= process_table_poll(session->processes) || session->urgent_records;

        uint64_t now = clock_now();
        uint64_t until = now + (napping ? nap_length(session, now) : SLEEP);
        if (now > session->drain_until ||
            __atomic_exchange_n(wake_for, napping ? URGENCY_NOW : URGENCY_SOON, __ATOMIC_SEQ_CST) ==
                URGENCY_NONE)
            until = now;
        uint64_t tick_due = source_set_tick(session->sources, now);
        until = MIN(until, tick_due);
        /* Any process's new mapping wakes us, so a nap follows to bound what that can cost. */
        bool readable = wait_for(polls, count, count + 2 - napping, MIN(until, deadline));
        if (readable || clock_now() >= deadline)
            return readable;
    }
}

static Profile *update_profile(Session *session, uint64_t now)
{
    Recorder *recorder = &session->recorder;
    /* So that nothing is counted as taken in this Profile and then reported in the next. */
    for (int tries = 0; source_set_count(session->sources) && tries < COUNTING_TRIES; tries++)
        drain(session, clock_now() + SHORTEST_NAP);
    source_set_flush(session->sources, now);
    if (recorder->bpf->bss->untracked_processes)
        journal_notice(&recorder->journal,
                       "some children were not followed: more than %d processes were alive at once",
                       PROCESS_LIMIT);
    ProfileInfo *info = profile_info(recorder->journal.profile);
    info->duration = journal_time(&recorder->journal, now);
    info->profiler_cpu_ns = own_cpu_time() - session->cpu_before;
    info->profiler_bpf_ns = recorder->bpf->bss->capture_ns - session->bpf_before;
    info->profiler_memory_bytes = programs_peak_memory(recorder->programs);
    return recorder->journal.profile;
}

Profile *session_flush(Session *session)
{
    drain(session, clock_now() + LONGEST_DRAIN);
    uint64_t now = clock_now();
    process_table_flush(session->processes, now);
    Profile *profile = update_profile(session, now);
    if (now > session->renewed_at + HANDOVER)
        stack_table_drop_previous_code(session->recorder.stacks);
    return profile;
}

Profile *session_stop(Session *session)
{
    drain(session, clock_now() + LONGEST_DRAIN);
    uint64_t now = clock_now();
    source_set_stop(session->sources, now);
    process_table_untrack(session->processes);
    g_usleep(SHORTEST_NAP /
             1000); /* for the programs that are running to send what they have counted */
    drain(session, NEVER);
    process_table_end_all(session->processes, now);
    source_set_detach(session->sources, 0);
    return update_profile(session, now);
}

bool session_is_large(const Session *session)
{
    const Recorder *recorder = &session->recorder;
    const Profile *profile = recorder->journal.profile;
    return stack_table_size(recorder->stacks) + profile_stack_count(profile) +
               profile_frame_count(profile) + profile_string_count(profile) +
               profile_thread_count(profile) >
           session->generation_limit;
}

void session_renew(Session *session, bool new_recording)
{
    Recorder *recorder = &session->recorder;
    Journal *journal = &recorder->journal;
    g_clear_pointer(&journal->previous, profile_free);
    journal->previous = journal->profile;
    journal->profile = profile_new();
    journal->generation++;
    session->renewed_at = clock_now();

    const ProfileInfo *before = profile_info(journal->previous);
    ProfileInfo *info = profile_info(journal->profile);
    if (new_recording) {
        *info = (ProfileInfo){.frequency = before->frequency, .events = before->events};
        start_clock(journal, journal->start + before->duration);
        session->cpu_before += before->profiler_cpu_ns;
        session->bpf_before += before->profiler_bpf_ns;
    } else {
        *info = *before;
    }
    describe_machine(journal->profile);
    programs_advance_epoch(recorder->programs);
    stack_table_renew(recorder->stacks);
    module_cache_trim(session->modules);
}

const char *session_application(const Session *session)
{
    return process_table_application(session->processes);
}
