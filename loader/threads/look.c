#include "loader/threads/look.h"

#include "bpf/lock_word.h"
#include "bpf/task_wait_x86_64.h"
#include "bpf/unwind_x86_64.h"
#include "loader/threads/blockers.h"
#include "symres/mono/thread_waits.h"

#include <errno.h>
#include <string.h>

enum {
    /* Of a stack, from its innermost frame: the default size of the largest. */
    SCAN_LIMIT = 8 << 20,
    LOCK_STATE_SIZE = sizeof(struct monitor), /* the largest of any kind of lock */
};

typedef struct {
    Recorder *recorder;
    Process *process;
    Memory *memory;
    LookFlags flags;
    Blockers *blockers;
} Look;

void thread_view_free(ThreadView *view)
{
    mono_thread_clear(&view->mono);
    g_clear_pointer(&view->locks, g_array_unref);
    g_free(view);
}

static ThreadView *view_new(const Look *look, const struct task_snapshot *task)
{
    ThreadView *view = g_new0(ThreadView, 1);
    view->task = *task;
    if (look->process->runtime)
        mono_thread_read(look->process->mono_threads, look->memory, task->tid, task->thread_pointer,
                         &view->mono);
    return view;
}

/* Replaces `registers` by those that a signal interrupted, and gives their system call. */
static long interrupted_call(Memory *memory, uint64_t context, __u64 registers[CPU_REGISTERS])
{
    for (int reg = 0; reg < CPU_REGISTERS; reg++)
        registers[reg] = memory_read_u64(memory, context + ucontext_offset(reg));
    /* The kernel either winds the thread back to repeat the call, or fails it and forgets which. */
    if (memory_read_u16(memory, registers[REG_PC]) == SYSTEM_CALL_INSTRUCTION)
        return registers[REG_SYSTEM_CALL];
    bool failed = (long)registers[REG_SYSTEM_CALL] == -EINTR &&
                  memory_read_u16(memory, registers[REG_PC] - SYSTEM_CALL_INSTRUCTION_SIZE) ==
                      SYSTEM_CALL_INSTRUCTION;
    return failed ? __NR_restart_syscall : NO_SYSTEM_CALL;
}

static void find_futex(const Look *look, ThreadView *view, uint64_t signal_context)
{
    __u64 registers[CPU_REGISTERS];
    memcpy(registers, view->task.registers, sizeof registers);
    long call = view->task.system_call;
    if (signal_context && (view->suspended || !view->task.state))
        call = interrupted_call(look->memory, signal_context, registers);
    if (is_futex_wait(call, registers[REG_FUTEX_OPERATION])) {
        view->futex = registers[REG_FUTEX_ADDRESS];
        view->timed = registers[REG_FUTEX_TIMEOUT] != 0;
        view->native_lock = is_mutex_wait(registers[REG_FUTEX_OPERATION]);
    }
    view->suspended |= mono_thread_is_parked(&view->mono, view->futex);
}

/* The bytes in use from `from` up; 0 for a thread on some other stack than its own. */
static uint64_t stack_size(const MonoThread *thread, uint64_t from)
{
    return from >= thread->stack_low && from < thread->stack_high
               ? MIN(thread->stack_high - from, SCAN_LIMIT) & -sizeof(uint64_t)
               : 0;
}

/* Its registers, then its stack. */
static GArray *read_words(const Look *look, const ThreadView *view)
{
    uint64_t from = view->task.registers[REG_SP] & -sizeof(uint64_t);
    uint64_t size = stack_size(&view->mono, from);
    GArray *words = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(words, view->task.registers, CPU_REGISTERS);
    g_array_set_size(words, CPU_REGISTERS + size / sizeof(uint64_t));
    if (!memory_read(look->memory, from, &g_array_index(words, uint64_t, CPU_REGISTERS), size))
        g_array_set_size(words, CPU_REGISTERS);
    return words;
}

static void find_locks(const Look *look, ThreadView *view)
{
    if (!view->mono.info)
        return;
    g_autoptr(GArray) words = read_words(look, view);
    view->locks = mono_locks_referenced(look->process->runtime, look->memory,
                                        (uint64_t *)words->data, words->len, view->futex);
    for (guint i = 0; i < view->locks->len; i++)
        if (g_array_index(view->locks, MonoLock, i).wait != MONO_LOCK_NOT_AWAITED)
            view->awaited = &g_array_index(view->locks, MonoLock, i);
    if (view->awaited)
        view->lock_state = view->awaited->monitor;
    else if (view->futex)
        view->lock_state =
            mono_mutex_state(look->memory, (uint64_t *)words->data, words->len, view->futex);
}

static ThreadView *look_at_thread(const Look *look, const struct task_snapshot *task)
{
    ThreadView *view = view_new(look, task);
    view->suspended = task->system_call == __NR_rt_sigsuspend && view->mono.info;
    uint64_t signal_context = 0;
    if (look->flags & LOOK_STACKS || view->suspended)
        view->stack = stack_table_walk(look->recorder->stacks, look->process, task->registers,
                                       look->memory, &signal_context);
    if (look->flags & LOOK_LOCKS) {
        find_futex(look, view, signal_context);
        find_locks(look, view);
        if (view->native_lock && !view->lock_state)
            view->lock_state = view->futex;
        if (view->futex)
            view->blocker = blockers_find(look->blockers, look->memory, view);
    }
    return view;
}

static bool held_still(const struct task_snapshot *before, const GArray *after)
{
    const struct task_snapshot *task = task_list_find(after, before->tid);
    return task && !task->on_cpu && task->switches == before->switches;
}

GPtrArray *look_at_threads(Recorder *recorder, Process *process, LookFlags flags, LookFilter filter,
                           void *data)
{
    GPtrArray *still = g_ptr_array_new_with_free_func((GDestroyNotify)thread_view_free);
    if (!process->space)
        return still;
    uint64_t began = clock_now();
    g_autoptr(GArray) before = task_list_read(recorder, process->pid);
    g_autoptr(Memory) memory = memory_cache_new(address_space_memory(process->space));
    g_autoptr(Blockers) blockers = blockers_new(process, memory, before);
    Look look = {recorder, process, memory, flags, blockers};

    g_autoptr(GPtrArray) views = g_ptr_array_new();
    for (guint i = 0; i < before->len; i++) {
        const struct task_snapshot *task = &g_array_index(before, struct task_snapshot, i);
        if (!task->on_cpu && filter(task, data))
            g_ptr_array_add(views, look_at_thread(&look, task));
    }
    if (!views->len)
        return still;

    g_autoptr(GArray) after = task_list_read(recorder, process->pid);
    for (guint i = 0; i < views->len; i++) {
        ThreadView *view = views->pdata[i];
        view->look = began;
        if (held_still(&view->task, after))
            g_ptr_array_add(still, view);
        else
            thread_view_free(view);
    }
    return still;
}

/* A copy of what changes when a thread runs. */
typedef struct {
    const struct task_snapshot *task;
    const ThreadView *earlier;
    Memory *overlay;
    void *stack, *lock_state;
} Glimpse;

static void glimpse_clear(Glimpse *glimpse)
{
    memory_free(glimpse->overlay);
    g_free(glimpse->stack);
    g_free(glimpse->lock_state);
}

/* The copy, which the overlay borrows; nullptr if there is none. */
static void *copy_into(Memory *overlay, Memory *live, uint64_t address, size_t size)
{
    g_autofree void *bytes = g_malloc(size);
    if (!size || !memory_read(live, address, bytes, size))
        return nullptr;
    memory_overlay_add(overlay, address, bytes, size);
    return g_steal_pointer(&bytes);
}

static Glimpse glimpse_take(const Look *look, const struct task_snapshot *task,
                            const ThreadView *earlier)
{
    Memory *live = address_space_memory(look->process->space);
    Memory *overlay = memory_overlay_new(look->memory);
    /* The unwinder reads aligned blocks, and an epilogue leaves registers below the pointer. */
    uint64_t from = (task->registers[REG_SP] - STACK_RED_ZONE) & -(uint64_t)MEMORY_PAGE_SIZE;
    return (Glimpse){task, earlier, overlay,
                     copy_into(overlay, live, from, stack_size(&earlier->mono, from)),
                     copy_into(overlay, live, earlier->lock_state, LOCK_STATE_SIZE)};
}

/* Whether the owner was read from the copy. A thread can be joined only until it ends. */
static bool glimpse_proves_blocker(const Glimpse *glimpse, const ThreadView *view)
{
    return view->lock_state
               ? glimpse->lock_state && view->lock_state == glimpse->earlier->lock_state
               : view->blocker == glimpse->earlier->blocker;
}

GPtrArray *look_again(Recorder *recorder, Process *process, GHashTable *views, GHashTable *tids)
{
    GPtrArray *still = g_ptr_array_new_with_free_func((GDestroyNotify)thread_view_free);
    if (!process->space)
        return still;
    uint64_t began = clock_now();
    g_autoptr(Memory) memory = memory_cache_new(address_space_memory(process->space));
    g_autoptr(GArray) before = task_list_read(recorder, process->pid);
    g_autoptr(Blockers) blockers = blockers_new(process, memory, before);
    Look look = {recorder, process, memory, LOOK_STACKS | LOOK_LOCKS, blockers};

    g_autoptr(GArray) glimpses = g_array_new(false, false, sizeof(Glimpse));
    g_array_set_clear_func(glimpses, (GDestroyNotify)glimpse_clear);
    for (guint i = 0; i < before->len; i++) {
        const struct task_snapshot *task = &g_array_index(before, struct task_snapshot, i);
        if (task->on_cpu || !look_is_listed(task, tids))
            continue;
        Glimpse glimpse =
            glimpse_take(&look, task, g_hash_table_lookup(views, GUINT_TO_POINTER(task->tid)));
        g_array_append_val(glimpses, glimpse);
    }

    g_autoptr(GArray) after = task_list_read(recorder, process->pid);
    for (guint i = 0; i < glimpses->len; i++) {
        const Glimpse *glimpse = &g_array_index(glimpses, Glimpse, i);
        if (!held_still(glimpse->task, after))
            continue;
        look.memory = glimpse->overlay;
        ThreadView *view = look_at_thread(&look, glimpse->task);
        view->look = glimpse_proves_blocker(glimpse, view) ? began : 0;
        /* A native thread's stack has no known end to copy up to, and so was read only now. */
        g_autoptr(GArray) last = glimpse->stack ? nullptr : task_list_read(recorder, process->pid);
        if (!last || held_still(glimpse->task, last))
            g_ptr_array_add(still, view);
        else
            thread_view_free(view);
    }
    return still;
}

bool look_is_listed(const struct task_snapshot *task, void *tids)
{
    return g_hash_table_contains(tids, GUINT_TO_POINTER(task->tid));
}

ThreadView *look_at_sample(Recorder *recorder, Process *process, const struct task_snapshot *task,
                           const struct task_sample *sample)
{
    Look look = {.process = process, .memory = process_memory(process, clock_now())};
    ThreadView *view = view_new(&look, task);
    view->task.state = 0;
    view->task.on_cpu = true;
    view->task.system_call = NO_SYSTEM_CALL;
    view->task.registers[REG_SP] = sample->stack_pointer;
    view->stack = stack_table_find(recorder->stacks, sample->stack);
    find_locks(&look, view);
    return view;
}
