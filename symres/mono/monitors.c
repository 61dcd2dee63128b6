/*
 * A thread that waits for a lock still needs the object afterwards, and `lock` keeps its object in
 * a local until the `finally`. So the objects are on the stack, where they are also pinned. Looking
 * there finds flat locks, which no list records, and takes no longer in a process that has
 * millions of monitors.
 */
#include "symres/mono/monitors.h"

#include "bpf/lock_word.h"
#include "symres/mono/thread_waits.h"

enum {
    VTABLE_PINNED = 2,       /* SGen's tag on an object's first word during a collection */
    WAIT_LIST_LIMIT = 65536, /* nodes in all: more than there are threads */
};

/* The class, or 0 if this is no object: its vtable has a domain, which its JIT table points to. */
static uint64_t object_class(const MonoRuntime *runtime, Memory *memory, uint64_t object)
{
    const struct mono_layout *layout = mono_runtime_layout(runtime);
    uint64_t vtable = memory_read_u64(memory, object) & ~(uint64_t)VTABLE_PINNED;
    uint64_t domain =
        lock_may_be_object(vtable) ? memory_read_u64(memory, vtable + VTABLE_DOMAIN) : 0;
    if (!lock_may_be_object(domain) ||
        memory_read_u64(memory, memory_read_u64(memory, domain + layout->domain_jit_table)) !=
            domain)
        return 0;
    return memory_read_u64(memory, vtable + layout->vtable_class);
}

/* Monitor.Wait puts an event of its own on the monitor's list, and sleeps on that. */
static bool awaits_pulse(Memory *memory, uint64_t list, uint64_t futex, unsigned *budget)
{
    for (; list && *budget; --*budget) {
        uint64_t node[2]; /* a GSList: the event, and the next node */
        if (!memory_read(memory, list, node, sizeof node))
            break;
        if (mono_wait_handle_has_futex(node[0], futex))
            return true;
        list = node[1];
    }
    return false;
}

static bool read_lock(const MonoRuntime *runtime, Memory *memory, uint64_t object, uint64_t futex,
                      unsigned *budget, MonoLock *lock)
{
    uint64_t word = memory_read_u64(memory, object + OBJECT_LOCK_WORD);
    *lock = (MonoLock){
        .object = object, .monitor = lock_word_monitor(word), .owner = lock_word_flat_owner(word)};
    if (!lock->monitor && !lock->owner)
        return false;
    lock->klass = object_class(runtime, memory, object);
    if (!lock->klass || !lock->monitor)
        return lock->klass;

    struct monitor monitor;
    if (!memory_read(memory, lock->monitor, &monitor, sizeof monitor))
        return false;
    lock->owner = monitor.owner;
    bool semaphores = !mono_binary_at_least(mono_runtime_binary(runtime), 6, 0);
    if (futex && monitor_has_futex(&monitor, semaphores, futex))
        lock->wait = MONO_LOCK_ENTERING;
    else if (futex && awaits_pulse(memory, monitor.wait_list, futex, budget))
        lock->wait = MONO_LOCK_AWAITING_PULSE;
    return true;
}

GArray *mono_locks_referenced(const MonoRuntime *runtime, Memory *memory, const uint64_t *words,
                              size_t count, uint64_t futex)
{
    GArray *locks = g_array_new(false, false, sizeof(MonoLock));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    unsigned budget = WAIT_LIST_LIMIT;
    for (const uint64_t *word = words; word < words + count; word++) {
        MonoLock lock;
        if (lock_may_be_object(*word) && g_hash_table_add(seen, (void *)word) &&
            read_lock(runtime, memory, *word, futex, &budget, &lock))
            g_array_append_val(locks, lock);
    }
    return locks;
}
