/*
 * PTRACE_SEIZE and PTRACE_INTERRUPT stop a thread without a signal, and the kernel lets it go when
 * its tracer dies. Three things need care:
 *
 * - A thread may stop on its way to take a signal, such as the one with which Mono suspends it.
 *   Collecting that stop would make the signal ours to hand back, and lose it if we were killed.
 *   So stops are only peeked at, with WNOWAIT.
 * - Most blocked system calls carry on after a stop, but a few fail with EINTR. We restart those.
 * - If we are stopped ourselves, a timer's SIGCONT wakes us.
 */
#include "loader/heap/pause.h"

#include "loader/clock.h"
#include "loader/error.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MS = 50,
    /* How long the other threads wait for one that sleeps in the kernel, and for any. */
    SLEEPER_TIMEOUT_SECONDS = 1,
    STOP_TIMEOUT_SECONDS = 10,
    EVENT_SHIFT = 8, /* in a stop's status, above the signal */
};

struct Pause {
    Memory memory;
    const Proc *proc;
    GArray *threads;
    GHashTable *tids;
    bool found_stopped;
    timer_t timer;
    struct sigaction old_action;
};

/* Those that signal(7) says a stop interrupts, and their like. None has done anything yet. */
static const long restartable_calls[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
    SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
    SYS_connect,    SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg,
    SYS_recvmmsg,   SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg,
    SYS_sendmmsg,   SYS_sendfile,
};

#define thread_at(pause, i) (&g_array_index((pause)->threads, PausedThread, i))

static void on_tick([[maybe_unused]] int signal)
{
}

/* Each tick also interrupts a wait, so that its deadline can be checked. */
static bool start_ticking(Pause *pause)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    if (timer_create(CLOCK_MONOTONIC, &event, &pause->timer) < 0)
        return false;
    struct timespec tick = {.tv_nsec = TICK_MS * NS_PER_MS};
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_tick}, &pause->old_action);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCONT);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    timer_settime(pause->timer, 0, &(struct itimerspec){tick, tick}, nullptr);
    return true;
}

static char *read_status(const Pause *pause, pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/status", tid);
    return proc_read_file(pause->proc, name, nullptr);
}

static bool shows_end(const char *status)
{
    return !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

static bool has_ended(const Pause *pause, pid_t tid)
{
    g_autofree char *status = read_status(pause, tid);
    return shows_end(status);
}

/* A thread that is ending cannot be seized, and need not be. */
static bool explain_refusal(const Pause *pause, pid_t tid, int cause, GError **error)
{
    g_autofree char *status = read_status(pause, tid);
    if (cause == ESRCH || shows_end(status))
        return true;
    pid_t pid = proc_pid(pause->proc);
    const char *line = strstr(status, "\nTracerPid:");
    long tracer = line ? strtol(strchr(line, ':') + 1, nullptr, 10) : 0;
    if (tracer)
        return loader_fail(error,
                           "cannot pause process %d: process %ld is tracing it; detach that first",
                           pid, tracer);
    return loader_fail(error,
                       "cannot pause process %d: %s; run as root, with CAP_SYS_PTRACE, or use "
                       "--memory-only",
                       pid, g_strerror(cause));
}

static bool seize_new_threads(Pause *pause, GError **error)
{
    g_autoptr(GArray) tids = proc_list_threads(pause->proc);
    for (guint i = 0; tids && i < tids->len; i++) {
        PausedThread thread = {.tid = g_array_index(tids, pid_t, i)};
        if (!g_hash_table_add(pause->tids, GINT_TO_POINTER(thread.tid)))
            continue;
        if (ptrace(PTRACE_SEIZE, thread.tid, nullptr, nullptr) == 0) {
            ptrace(PTRACE_INTERRUPT, thread.tid, nullptr, nullptr);
            g_array_append_val(pause->threads, thread);
        } else if (!explain_refusal(pause, thread.tid, errno, error)) {
            return false;
        }
    }
    return true;
}

static void note_stop(Pause *pause, PausedThread *thread, int status)
{
    bool is_event = status >> EVENT_SHIFT;
    bool group_stop = is_event && (uint8_t)status != SIGTRAP;
    pause->found_stopped |= group_stop;
    thread->signal = is_event ? 0 : status;
    thread->stopped = thread_registers_read(thread->tid, &thread->registers);
    for (size_t i = 0; thread->stopped && !group_stop && i < G_N_ELEMENTS(restartable_calls); i++)
        if (thread->registers.interrupted_call == restartable_calls[i])
            thread_registers_restart_call(thread->tid);
}

static bool is_overdue(const Pause *pause, pid_t tid, uint64_t start)
{
    g_autofree char *status = read_status(pause, tid);
    bool asleep = status && strstr(status, "\nState:\tD");
    return clock_now() - start >
           (asleep ? SLEEPER_TIMEOUT_SECONDS : STOP_TIMEOUT_SECONDS) * NS_PER_SECOND;
}

static bool await_stop(Pause *pause, PausedThread *thread, uint64_t start)
{
    while (!thread->stopped && !thread->gone) {
        siginfo_t info;
        if (waitid(P_PID, thread->tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL) < 0) {
            /* The end of a main thread is not reported until all the others have been reaped. */
            thread->gone = errno != EINTR || has_ended(pause, thread->tid);
            if (!thread->gone && is_overdue(pause, thread->tid, start))
                return false;
        } else if (info.si_code == CLD_TRAPPED) {
            note_stop(pause, thread, info.si_status);
        } else {
            waitid(P_PID, thread->tid, &info, WEXITED | __WALL);
            thread->gone = true;
        }
    }
    return true;
}

static bool await_stops(Pause *pause, GError **error)
{
    uint64_t start = clock_now();
    for (guint i = 0; i < pause->threads->len; i++)
        if (!await_stop(pause, thread_at(pause, i), start))
            return loader_fail(error,
                               "cannot pause process %d: thread %d is stuck in the kernel; try "
                               "again, or use --memory-only",
                               proc_pid(pause->proc), thread_at(pause, i)->tid);
    return true;
}

/* Goes on until a listing, made with every known thread held, shows no new one. */
static bool hold_all(Pause *pause, GError **error)
{
    guint known;
    do {
        known = g_hash_table_size(pause->tids);
        if (!await_stops(pause, error) || !seize_new_threads(pause, error))
            return false;
    } while (g_hash_table_size(pause->tids) != known);

    for (guint i = pause->threads->len; i--;)
        if (thread_at(pause, i)->gone)
            g_array_remove_index_fast(pause->threads, i);
    return pause->threads->len ||
           loader_fail(error, "process %d has exited", proc_pid(pause->proc));
}

/* A thread that we trace keeps its id even if it dies, so this cannot read another process. */
static bool read_paused(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct iovec to = {buffer, size}, from = {GSIZE_TO_POINTER(address), size};
    return process_vm_readv(thread_at((Pause *)memory, 0)->tid, &to, 1, &from, 1, 0) ==
           (ssize_t)size;
}

Pause *pause_begin(const Proc *proc, GError **error)
{
    Pause ready = {.memory.read = read_paused, .proc = proc};
    if (!start_ticking(&ready)) {
        g_set_error(error, LOADER_ERROR, 0, "cannot make a timer: %s", g_strerror(errno));
        return nullptr;
    }
    g_autoptr(Pause) pause = g_memdup2(&ready, sizeof ready);
    pause->threads = g_array_new(false, false, sizeof(PausedThread));
    pause->tids = g_hash_table_new(nullptr, nullptr);
    return hold_all(pause, error) ? g_steal_pointer(&pause) : nullptr;
}

void pause_end(Pause *pause)
{
    if (!pause)
        return;
    for (guint i = 0; i < pause->threads->len; i++)
        ptrace(PTRACE_DETACH, thread_at(pause, i)->tid, nullptr, (long)thread_at(pause, i)->signal);
    timer_delete(pause->timer);
    sigaction(SIGCONT, &pause->old_action, nullptr);
    g_array_unref(pause->threads);
    g_hash_table_unref(pause->tids);
    g_free(pause);
}

GArray *pause_threads(const Pause *pause)
{
    return pause->threads;
}

bool pause_found_stopped(const Pause *pause)
{
    return pause->found_stopped;
}

bool pause_run_briefly(Pause *pause, unsigned microseconds, GError **error)
{
    for (guint i = 0; i < pause->threads->len; i++) {
        PausedThread *thread = thread_at(pause, i);
        if (thread->released) {
            ptrace(PTRACE_CONT, thread->tid, nullptr, (long)thread->signal);
            *thread = (PausedThread){.tid = thread->tid};
        }
    }
    g_usleep(microseconds);
    for (guint i = 0; i < pause->threads->len; i++)
        if (!thread_at(pause, i)->stopped)
            ptrace(PTRACE_INTERRUPT, thread_at(pause, i)->tid, nullptr, nullptr);
    return hold_all(pause, error);
}

Memory *pause_memory(Pause *pause)
{
    return &pause->memory;
}
