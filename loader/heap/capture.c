/*
 * SGen holds one lock while it moves objects or changes its tables, so a pause is of use only if
 * that lock is free. Otherwise we resume at once and try again. Only the copy needs the pause:
 * classes and names are read afterwards, since they last until their domain is unloaded.
 */
#include "loader/heap/capture.h"

#include "loader/clock.h"
#include "loader/error.h"
#include "loader/heap/free_memory.h"
#include "loader/heap/pause.h"
#include "reports/summary/cell.h"
#include "symres/mono/heap/census.h"
#include "symres/mono/threads.h"

enum {
    PATIENCE_SECONDS = 30,
    POLL_MICROSECONDS = 200,
    STOPPED_POLLS = 250, /* then a pause will tell whether the lock can ever be released */
    UNREADABLE_TRIES = 5,
    FIRST_NUDGE_MICROSECONDS = 20,
    NUDGES = 8, /* each twice as long as the one before */
    GROWTH_ALLOWANCE = 256 << 20,
};

typedef enum {
    OUTCOME_COPIED,
    OUTCOME_DONE,
    OUTCOME_FAILED, /* with an error */
    OUTCOME_BUSY,
    OUTCOME_GREW,
    OUTCOME_UNREADABLE,
    OUTCOME_UNLOADED, /* a domain went before its classes had been read */
} Outcome;

typedef struct {
    AddressSpace *space;
    HeapTarget *target;
    Capture *capture;
    pid_t pid;
    MonoRuntime *runtime;
    MonoThreads *threads;
    HeapCopy *copy;
    bool mark_while_paused;
} Attempt;

/* A mutex starts with its lock word in glibc, and with a zero and then that word in musl. */
static bool is_collecting(const HeapTarget *target, Memory *memory)
{
    return memory_read_u64(memory, target->globals.lock);
}

static void await_mutator(const HeapTarget *target, Memory *memory)
{
    for (int i = 0; i < STOPPED_POLLS && is_collecting(target, memory); i++)
        g_usleep(POLL_MICROSECONDS);
}

static bool fail_unreadable(AddressSpace *space, const HeapTarget *target, GError **error)
{
    pid_t pid = proc_pid(address_space_proc(space));
    if (!memory_read_u64(address_space_memory(space), target->globals.nursery))
        return loader_fail(error, "process %d has exited", pid);
    return loader_fail(error,
                       "the collector's tables in process %d cannot be read: its memory is "
                       "corrupt, or this build of Mono lays them out in an unknown way",
                       pid);
}

HeapSpaces *capture_survey(AddressSpace *space, const HeapTarget *target, GError **error)
{
    Memory *memory = address_space_memory(space);
    for (int i = 0; i < UNREADABLE_TRIES * UNREADABLE_TRIES; i++) {
        await_mutator(target, memory);
        HeapSpaces *spaces = heap_spaces_read(target, memory);
        if (spaces)
            return spaces;
    }
    fail_unreadable(space, target, error);
    return nullptr;
}

/* ---- Before the pause ---- */

static char *spell_bytes(uint64_t bytes)
{
    Cell cell = cell_bytes(nullptr, nullptr, bytes);
    return cell_format(&cell);
}

static bool reserve(Attempt *attempt, const HeapSpaces *survey, GError **error)
{
    g_clear_pointer(&attempt->copy, heap_copy_free);
    uint64_t size = heap_copy_size(survey);
    if (size > HEAP_COPY_LIMIT) {
        g_autofree char *limit = spell_bytes(HEAP_COPY_LIMIT);
        return loader_fail(error,
                           "the heap of process %d is over the limit of %s; use --memory-only",
                           attempt->pid, limit);
    }
    uint64_t needed = heap_census_memory_needed(survey, address_space_memory(attempt->space));
    FreeMemory free = free_memory_measure();
    if (needed > free.bytes) {
        g_autofree char *wanted = spell_bytes(needed), *there = spell_bytes(free.bytes);
        return loader_fail(error,
                           "a snapshot of process %d needs up to %s of memory, and %s is free %s; "
                           "free some, or use --memory-only",
                           attempt->pid, wanted, there, free.where);
    }
    /* The heap may grow before the pause, as far as the analysis would still fit. */
    uint64_t affordable = (double)size * free.bytes / needed;
    uint64_t room = MIN(2 * size + GROWTH_ALLOWANCE, HEAP_COPY_LIMIT);
    attempt->copy = heap_copy_new(CLAMP(affordable, size, room), size);
    return true;
}

/* ---- During the pause ---- */

static bool read_thread(const Attempt *attempt, Memory *memory, const PausedThread *paused,
                        MonoThread *thread)
{
    return mono_thread_read(attempt->threads, memory, paused->tid, paused->registers.thread_pointer,
                            thread);
}

static bool is_on_own_stack(const MonoThread *thread, const PausedThread *paused)
{
    return address_range_holds((AddressRange){thread->stack_low, thread->stack_high},
                               paused->registers.sp);
}

/*
 * The native allocator takes a part of the nursery before it clears the stale objects there. And a
 * signal handler on its own stack hides how much of the thread's stack is in use.
 */
static bool is_unsettled(const Attempt *attempt, Memory *memory, const PausedThread *paused)
{
    g_auto(MonoThread) thread = {};
    if (!read_thread(attempt, memory, paused, &thread))
        return false;
    const CodeRegion *code = address_space_find(attempt->space, paused->registers.pc);
    return !is_on_own_stack(&thread, paused) ||
           (code && code->module &&
            memory_read_u32(memory, thread.info + attempt->target->layout->thread_critical));
}

static bool settle_threads(const Attempt *attempt, Pause *pause, GError **error)
{
    Memory *memory = pause_memory(pause);
    GArray *threads = pause_threads(pause);
    for (int round = 0; round < NUDGES; round++) {
        if (pause_found_stopped(pause) || is_collecting(attempt->target, memory))
            return true;
        bool any = false;
        for (guint i = 0; i < threads->len; i++) {
            PausedThread *paused = &g_array_index(threads, PausedThread, i);
            any |= paused->released = is_unsettled(attempt, memory, paused);
        }
        if (!any)
            return true;
        if (!pause_run_briefly(pause, FIRST_NUDGE_MICROSECONDS << round, error))
            return false;
    }
    return true;
}

static AddressRange stack_in_use(const Attempt *attempt, Memory *memory, const MonoThread *thread,
                                 const PausedThread *paused)
{
    if (is_on_own_stack(thread, paused)) {
        /* The main thread's stack is mapped only as far as it has been used. */
        uint64_t sp = paused->registers.sp, word;
        bool mapped = memory_read(memory, sp - STACK_RED_ZONE, &word, sizeof word);
        return (AddressRange){mapped ? sp - STACK_RED_ZONE : sp, thread->stack_high};
    }
    g_autoptr(Maps) maps = proc_read_maps(address_space_proc(attempt->space));
    const Mapping *top = maps ? maps_find(maps, thread->stack_high - 1) : nullptr;
    return top ? (AddressRange){MAX(top->start, thread->stack_low), thread->stack_high}
               : (AddressRange){};
}

static HeapRoots *read_roots(const Attempt *attempt, Pause *pause)
{
    const GArray *paused_threads = pause_threads(pause);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HeapThread));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paused_threads->len; i++) {
        const PausedThread *paused = &g_array_index(paused_threads, PausedThread, i);
        g_auto(MonoThread) thread = {};
        if (!read_thread(attempt, pause_memory(pause), paused, &thread) || !thread.internal)
            continue;
        char *name = thread.name ? g_strdup(thread.name)
                     : paused->tid == attempt->pid
                         ? g_strdup("main thread")
                         : g_strdup_printf("thread %u", thread.managed_id);
        g_ptr_array_add(names, name);
        HeapThread found = {name, thread.info,
                            stack_in_use(attempt, pause_memory(pause), &thread, paused),
                            paused->registers.words, REGISTER_WORDS};
        g_array_append_val(threads, found);
    }
    return threads->len ? heap_roots_read(attempt->target, pause_memory(pause), threads) : nullptr;
}

/* A text that differs once any of the domains has been unloaded; nullptr if one is being freed now.
 */
static char *identify_domains(const GArray *domains, Memory *memory)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (guint i = 0; i < domains->len; i++) {
        uint64_t domain = g_array_index(domains, uint64_t, i);
        if (memory_read_u32(memory, domain + DOMAIN_STATE) == DOMAIN_STATE_UNLOADED)
            return nullptr;
        g_string_append_printf(text, "%u ", memory_read_u32(memory, domain + DOMAIN_SERIAL));
    }
    return g_string_free(g_steal_pointer(&text), false);
}

static Outcome copy_paused(Attempt *attempt, Pause *pause, HeapRoots **roots, char **domains,
                           GError **error)
{
    HeapTarget *target = attempt->target;
    Memory *memory = pause_memory(pause);
    if (!settle_threads(attempt, pause, error))
        return OUTCOME_FAILED;
    g_clear_pointer(&target->domains, g_array_unref);
    target->domains = mono_runtime_domains(attempt->runtime, memory);
    if (is_collecting(target, memory) || !(*domains = identify_domains(target->domains, memory))) {
        if (!pause_found_stopped(pause))
            return OUTCOME_BUSY;
        g_set_error(error, LOADER_ERROR, 0,
                    "process %d is stopped in the middle of a collection; continue it with "
                    "`kill -CONT %d` and try again",
                    attempt->pid, attempt->pid);
        return OUTCOME_FAILED;
    }

    g_autoptr(HeapSpaces) spaces = heap_spaces_read(target, memory);
    if (spaces && heap_copy_size(spaces) > attempt->copy->room)
        return OUTCOME_GREW;
    return spaces && target->domains->len && (*roots = read_roots(attempt, pause)) &&
                   heap_copy_fill(attempt->copy, g_steal_pointer(&spaces), memory)
               ? OUTCOME_COPIED
               : OUTCOME_UNREADABLE;
}

/* ---- After it ---- */

static bool domains_remain(const Attempt *attempt, const char *before)
{
    Memory *memory = address_space_memory(attempt->space);
    const GArray *old = attempt->target->domains;
    g_autoptr(GArray) now = mono_runtime_domains(attempt->runtime, memory);
    guint kept = 0;
    for (guint i = 0; i < now->len && kept < old->len; i++)
        kept += g_array_index(now, uint64_t, i) == g_array_index(old, uint64_t, kept);
    g_autofree char *after = identify_domains(old, memory);
    return kept == old->len && !g_strcmp0(before, after);
}

static Outcome mark(Attempt *attempt, HeapRoots *roots, const char *domains)
{
    g_autoptr(Memory) cache = memory_cache_new(address_space_memory(attempt->space));
    mono_runtime_forget(attempt->runtime);
    g_autoptr(HeapGraph) graph = heap_graph_mark(attempt->target, cache, attempt->copy, roots);
    if (!domains_remain(attempt, domains))
        return attempt->mark_while_paused ? OUTCOME_UNREADABLE : OUTCOME_UNLOADED;
    for (HeapSpace space = 0; space < SPACES; space++)
        attempt->capture->capacity[space] = heap_spaces_capacity(attempt->copy->spaces, space);
    attempt->capture->graph = g_steal_pointer(&graph);
    return OUTCOME_DONE;
}

static Outcome try_once(Attempt *attempt, GError **error)
{
    g_autoptr(HeapRoots) roots = nullptr;
    g_autofree char *domains = nullptr;
    await_mutator(attempt->target, address_space_memory(attempt->space));

    uint64_t start = clock_now();
    Pause *pause = pause_begin(address_space_proc(attempt->space), error);
    Outcome outcome = pause ? copy_paused(attempt, pause, &roots, &domains, error) : OUTCOME_FAILED;
    if (outcome == OUTCOME_COPIED && attempt->mark_while_paused)
        outcome = mark(attempt, roots, domains);
    pause_end(pause);
    attempt->capture->pause_ns += clock_now() - start;
    return outcome == OUTCOME_COPIED ? mark(attempt, roots, domains) : outcome;
}

static bool keep_trying(Attempt *attempt, GError **error)
{
    uint64_t deadline = clock_now() + PATIENCE_SECONDS * NS_PER_SECOND;
    for (int unreadable = 0;;) {
        Outcome outcome = try_once(attempt, error);
        if (outcome == OUTCOME_DONE || outcome == OUTCOME_FAILED)
            return outcome == OUTCOME_DONE;
        if (outcome == OUTCOME_UNREADABLE && ++unreadable == UNREADABLE_TRIES)
            return fail_unreadable(attempt->space, attempt->target, error);
        if (outcome == OUTCOME_UNLOADED)
            deadline = clock_now() + PATIENCE_SECONDS * NS_PER_SECOND;
        if (clock_now() > deadline)
            return loader_fail(error,
                               "process %d has been collecting for %d s, and its heap can be read "
                               "only between collections; `threads` shows what it is doing",
                               attempt->pid, PATIENCE_SECONDS);
        attempt->mark_while_paused |= outcome == OUTCOME_UNLOADED;
        g_usleep(POLL_MICROSECONDS);
        if (outcome == OUTCOME_BUSY)
            continue;
        g_autoptr(HeapSpaces) survey = capture_survey(attempt->space, attempt->target, error);
        if (!survey || !reserve(attempt, survey, error))
            return false;
    }
}

bool capture_heap(AddressSpace *space, HeapTarget *target, const HeapSpaces *survey,
                  Capture *capture, GError **error)
{
    MonoRuntime *runtime = address_space_runtime(space, error);
    if (!runtime)
        return false;
    const Proc *proc = address_space_proc(space);
    g_autoptr(MonoThreads) threads = mono_threads_new(mono_runtime_binary(runtime));
    /* Learns their layout now, rather than during the pause. */
    g_array_unref(mono_threads_list(threads, address_space_memory(space), proc));

    *capture = (Capture){};
    Attempt attempt = {space, target, capture, proc_pid(proc), runtime, threads, nullptr, false};
    free_memory_volunteer();
    bool done = reserve(&attempt, survey, error) && keep_trying(&attempt, error);
    heap_copy_free(attempt.copy);
    return done;
}
