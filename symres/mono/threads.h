/* The threads that are attached to a runtime, found by reading alone. */
#pragma once

#include "bpf/task_slot.h"
#include "symres/memory.h"
#include "symres/mono/binary.h"
#include "symres/proc.h"

typedef struct MonoThreads MonoThreads;

/* Offsets in MonoThreadInfo, the same in every known version. */
enum {
    MONO_THREAD_INFO_KEY = 8, /* its pthread_t */
    MONO_THREAD_INFO_SMALL_ID = 16,
    MONO_THREAD_INFO_STACK_LOW = 40,
    MONO_THREAD_INFO_STACK_HIGH = 48,
};

/* Offsets in MonoInternalThread. */
typedef struct {
    uint8_t major, minor;                 /* the first version that may have this layout */
    uint8_t name, name_length, name_unit; /* the unit is 1 for UTF-8 and 2 for UTF-16 */
    uint8_t pthread, info, pool, managed_id;
} MonoThreadLayout;

typedef struct {
    pid_t tid;               /* as we see it, whatever the target's pid namespace */
    uint64_t thread_pointer; /* its fs base, which is also its pthread_t */
    uint64_t info;           /* MonoThreadInfo, which SGen's own thread info extends */
    uint64_t internal;       /* MonoInternalThread; 0 if the thread cannot run managed code */
    uint64_t stack_low, stack_high;
    uint32_t small_id;   /* how a lock names its owner; reused after the thread ends */
    uint32_t managed_id; /* Thread.ManagedThreadId, or 0 */
    bool pool;
    char *name; /* Thread.Name in full, as UTF-8; or nullptr */
} MonoThread;

void mono_thread_clear(MonoThread *thread);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MonoThread, mono_thread_clear)

/* One for each process. It learns the layout from the first attached thread that it reads. */
MonoThreads *mono_threads_new(const MonoBinary *binary);
void mono_threads_free(MonoThreads *threads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonoThreads, mono_threads_free)

/*
 * False if the thread is not attached to the runtime. Pass a `thread_pointer` of 0 to have it
 * looked up from `tid`, which must then be alive.
 */
bool mono_thread_read(MonoThreads *threads, Memory *memory, pid_t tid, uint64_t thread_pointer,
                      MonoThread *thread);

/* Every attached thread, as MonoThread. Empty while the runtime is starting. */
GArray *mono_threads_list(MonoThreads *threads, Memory *memory, const Proc *proc);

/* These are nullptr until a thread has been read. With the slot, BPF finds a MonoThreadInfo. */
const struct task_slot *mono_threads_info_slot(const MonoThreads *threads);
const MonoThreadLayout *mono_threads_layout(const MonoThreads *threads);
