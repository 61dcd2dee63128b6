/*
 * Each of Mono's waits sleeps on a condition variable or semaphore that belongs to the thing
 * waited for. A wait is recognised by the futex lying inside that, so a stale pointer or a layout
 * that has changed gives no answer rather than a wrong one.
 */
#include "symres/mono/thread_waits.h"

#include "bpf/lock_word.h"

enum {
    THREAD_INFO_RESUME_SEMAPHORE = 96,

    /* Thread.Join adds its condition variable to a GPtrArray in the target's MonoThreadHandle. */
    INTERNAL_THREAD_HANDLE = 24,
    THREAD_HANDLE_CONDITIONS = 16,
    POINTER_ARRAY_LENGTH = 8,
    JOINER_LIMIT = 65536,

    /* MonoW32Handle */
    HANDLE_CONDITION = 56,
    HANDLE_SPECIFIC = 104,
    HANDLE_TYPE_MUTEX = 2,
};

bool mono_thread_is_parked(const MonoThread *thread, uint64_t futex)
{
    return thread->info && futex - (thread->info + THREAD_INFO_RESUME_SEMAPHORE) < SEMAPHORE_SIZE;
}

GArray *mono_thread_joiners(Memory *memory, const MonoThread *target)
{
    uint64_t handle = memory_read_u64(memory, target->internal + INTERNAL_THREAD_HANDLE);
    uint64_t array = memory_read_u64(memory, handle + THREAD_HANDLE_CONDITIONS);
    uint32_t count = memory_read_u32(memory, array + POINTER_ARRAY_LENGTH);
    GArray *joiners = g_array_new(false, false, sizeof(uint64_t));
    g_array_set_size(joiners, count <= JOINER_LIMIT ? count : 0);
    if (joiners->len && !memory_read(memory, memory_read_u64(memory, array), joiners->data,
                                     joiners->len * sizeof(uint64_t)))
        g_array_set_size(joiners, 0);
    return joiners;
}

bool mono_wait_handle_has_futex(uint64_t handle, uint64_t futex)
{
    return futex - (handle + HANDLE_CONDITION) < CONDITION_SIZE;
}

uint64_t mono_mutex_state(Memory *memory, const uint64_t *words, size_t count, uint64_t futex)
{
    for (const uint64_t *word = words; word < words + count; word++)
        if (mono_wait_handle_has_futex(*word, futex) && lock_may_be_object(*word) &&
            memory_read_u32(memory, *word) == HANDLE_TYPE_MUTEX)
            return memory_read_u64(memory, *word + HANDLE_SPECIFIC);
    return 0;
}
