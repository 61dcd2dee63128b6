/*
 * Nearly every wait ends in the same futex call, and the class library builds its waits on one
 * another: a task waits on an event, which waits on a monitor. So the reason is the outermost known
 * call among the library's frames at the top of the stack, which is the one the program made.
 */
#include "loader/threads/wait_reason.h"

#include "bpf/task.h"

#include <string.h>
#include <sys/syscall.h>

typedef enum {
    RULE_WAIT,    /* a call whose purpose is to wait */
    RULE_IDLE,    /* the same, by a thread that has no work */
    RULE_RUNTIME, /* an entry into the runtime, which takes native mutexes of its own */
    RULE_IO,      /* code that does I/O, but may also wait for other things */
} RuleKind;

typedef struct {
    const char *prefix; /* of a frame's name, after any "(wrapper KIND) " */
    const char *reason;
    RuleKind kind;
} FrameRule;

static const FrameRule managed_rules[] = {
    {"object:__icall_wrapper_mono_monitor_enter", WAIT_MONITOR, RULE_RUNTIME},
    {"System.Threading.Monitor:Enter", WAIT_MONITOR, RULE_RUNTIME},
    {"System.Threading.Monitor:Exit", WAIT_MONITOR, RULE_RUNTIME},
    {"System.Threading.Monitor:try_enter", WAIT_MONITOR, RULE_RUNTIME},
    {"System.Threading.Monitor:Monitor_wait", "Monitor.Wait", RULE_RUNTIME},
    {"System.Threading.Monitor:ObjWait", "Monitor.Wait", RULE_RUNTIME},
    {"object:__icall_wrapper_mono_threads_state_poll", WAIT_GC, RULE_RUNTIME},
    {"object:__icall_wrapper_mono_gc_alloc", WAIT_GC, RULE_RUNTIME},
    {"object:__icall_wrapper_ves_icall_object_new", WAIT_GC, RULE_RUNTIME},
    {"object:__icall_wrapper_ves_icall_array_new", WAIT_GC, RULE_RUNTIME},
    {"System.GC:", WAIT_GC, RULE_RUNTIME},
    {"System.Threading.Thread:Sleep", "sleep", RULE_RUNTIME},
    {"System.Threading.Thread:Join", "Thread.Join", RULE_RUNTIME},
    {"System.Threading.WaitHandle:Wait", "wait handle", RULE_RUNTIME},
    {"System.Threading.WaitHandle:SignalAndWait", "wait handle", RULE_RUNTIME},
    {"System.Threading.ManualResetEventSlim:Wait", "ManualResetEventSlim", RULE_WAIT},
    {"System.Threading.SemaphoreSlim:Wait", "SemaphoreSlim", RULE_WAIT},
    {"System.Threading.CountdownEvent:Wait", "CountdownEvent", RULE_WAIT},
    {"System.Threading.Barrier:SignalAndWait", "Barrier", RULE_WAIT},
    {"System.Threading.SpinLock:", "SpinLock", RULE_WAIT},
    {"System.Threading.ReaderWriterLockSlim:", "ReaderWriterLockSlim", RULE_WAIT},
    {"System.Threading.ReaderWriterLock:", "ReaderWriterLock", RULE_WAIT},
    {"System.Threading.Tasks.Task:SpinThenBlockingWait", "task", RULE_WAIT},
    {"System.Threading.Tasks.Task:WaitA", "task", RULE_WAIT},
    {"System.Collections.Concurrent.BlockingCollection`1", "BlockingCollection", RULE_WAIT},
    {"System.Diagnostics.Process:WaitForExit", "child process", RULE_WAIT},
    {"System.IO.CStreamReader:Read", "console input", RULE_WAIT},
    {"System.IO.UnexceptionalStreamReader:Read", "console input", RULE_WAIT},
    {"System.Threading.Timer/Scheduler:SchedulerThread", "idle", RULE_IDLE},
    {"System.IO.CoreFX.FileSystemWatcher/RunningInstance:TryReadEvent", "idle", RULE_IDLE},
    {"System.IO.InotifyWatcher:ReadFromFD", "idle", RULE_IDLE},
    {"System.Net.Sockets.", "network I/O", RULE_IO},
    {"System.Net.Dns:", "network I/O", RULE_IO},
    {"System.IO.MonoIO:", "file I/O", RULE_IO},
    {},
};

/* For the C library's frames, without their leading underscores. */
static const FrameRule native_rules[] = {
    {"pthread_mutex_", "native mutex", RULE_WAIT},
    {"pthread_rwlock_", "native mutex", RULE_WAIT},
    {},
};

/* For what no frame explains. */
static const struct {
    long number;
    const char *name;
} system_call_rules[] = {
    {NO_SYSTEM_CALL, "page fault"},
    {STOPPED_CALL, "stopped"},
    {PREEMPTED_CALL, WALL_QUEUED},
    {SYS_futex, "native wait"},
    {SYS_rt_sigsuspend, WAIT_GC}, /* the handler of the signal that stops the world */
    {SYS_nanosleep, "sleep"},
    {SYS_clock_nanosleep, "sleep"},
    {SYS_wait4, "child process"},
    {SYS_waitid, "child process"},
    {SYS_accept, "network I/O"},
    {SYS_accept4, "network I/O"},
    {SYS_connect, "network I/O"},
    {SYS_recvfrom, "network I/O"},
    {SYS_recvmsg, "network I/O"},
    {SYS_sendto, "network I/O"},
    {SYS_sendmsg, "network I/O"},
    {SYS_openat, "file I/O"},
    {SYS_pread64, "file I/O"},
    {SYS_pwrite64, "file I/O"},
    {SYS_fsync, "file I/O"},
    {SYS_fdatasync, "file I/O"},
    {SYS_flock, "file I/O"},
    {SYS_read, "I/O"},
    {SYS_readv, "I/O"},
    {SYS_write, "I/O"},
    {SYS_writev, "I/O"},
    {SYS_poll, "I/O"},
    {SYS_ppoll, "I/O"},
    {SYS_select, "I/O"},
    {SYS_pselect6, "I/O"},
    {SYS_epoll_wait, "I/O"},
    {SYS_epoll_pwait, "I/O"},
};

static const FrameRule *match(const FrameRule *rule, const char *name)
{
    while (rule->prefix && !g_str_has_prefix(name, rule->prefix))
        rule++;
    return rule->prefix ? rule : nullptr;
}

static const FrameRule *match_native(const char *name)
{
    return match(native_rules, name + strspn(name, "_"));
}

static const char *system_call_reason(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(system_call_rules); i++)
        if (system_call_rules[i].number == number)
            return system_call_rules[i].name;
    return "system call";
}

typedef struct {
    const FrameRule *rule;
    bool has_managed;    /* or may have, in a part of the stack that is missing */
    const char *invoker; /* the innermost module that is not the C library */
} Evidence;

static void add_native_frame(Evidence *evidence, const char *name, const char *module)
{
    if (evidence->invoker)
        return;
    if (!g_str_has_prefix(module, "libc.") && !g_str_has_prefix(module, "libc-") &&
        !g_str_has_prefix(module, "libpthread"))
        evidence->invoker = module;
    else if (!evidence->rule)
        evidence->rule = match_native(name);
}

/* False once no further frame can say more. */
static bool add_managed_frame(Evidence *evidence, const char *name, bool wrapper, long system_call)
{
    const char *kind_end = wrapper ? strstr(name, ") ") : nullptr;
    name = kind_end ? kind_end + 2 : name;
    const FrameRule *rule = match(managed_rules, name);
    bool innermost = !evidence->has_managed;
    evidence->has_managed = true;
    bool signalled_while_running = !wrapper && system_call == SYS_rt_sigsuspend;
    bool in_own_mutex = evidence->rule && (!rule || rule->kind != RULE_RUNTIME);
    if (innermost && (signalled_while_running || in_own_mutex))
        return false;
    if (rule && (rule->kind != RULE_IO || (innermost && system_call != SYS_futex)))
        evidence->rule = rule;
    return wrapper || g_str_has_prefix(name, "System.") || g_str_has_prefix(name, "Interop/");
}

static Evidence gather(const Profile *profile, StackId stack, long system_call)
{
    Evidence evidence = {};
    for (; stack; stack = profile_stack_caller(profile, stack)) {
        const Frame *frame = profile_frame(profile, profile_stack_frame(profile, stack));
        const char *name = profile_string(profile, frame->name);
        if (frame->kind == FRAME_NATIVE && !evidence.has_managed)
            add_native_frame(&evidence, name, profile_string(profile, frame->module));
        else if (!add_managed_frame(&evidence, name, frame->kind == FRAME_WRAPPER, system_call))
            break;
    }
    return evidence;
}

WaitReason wait_reason_find(const Process *process, StackId stack, long system_call)
{
    if (system_call < 0)
        return (WaitReason){system_call_reason(system_call), false};
    Evidence evidence = gather(process->journal->profile, stack, system_call);
    if (evidence.rule)
        return (WaitReason){evidence.rule->reason, evidence.rule->kind == RULE_IDLE};
    const Module *runtime = process->space ? address_space_runtime_module(process->space) : nullptr;
    if (!evidence.has_managed && runtime && !g_strcmp0(evidence.invoker, module_name(runtime)))
        return (WaitReason){"idle", true};
    return (WaitReason){system_call_reason(system_call), false};
}

/* Even under the frames of a signal handler. */
static bool is_in_native_mutex(const Profile *profile, StackId stack)
{
    for (; stack; stack = profile_stack_caller(profile, stack)) {
        const Frame *frame = profile_frame(profile, profile_stack_frame(profile, stack));
        if (frame->kind != FRAME_NATIVE)
            break;
        if (match_native(profile_string(profile, frame->name)))
            return true;
    }
    return false;
}

bool wait_reason_has_owner(const Process *process, StackId stack)
{
    static const char *const owned[] = {WAIT_MONITOR, "Thread.Join", "wait handle", nullptr};
    return g_strv_contains(owned, wait_reason_find(process, stack, SYS_futex).name) ||
           is_in_native_mutex(process->journal->profile, stack);
}
