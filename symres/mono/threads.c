/*
 * Mono describes an attached thread twice. MonoThreadInfo is native and hangs off a pthread key.
 * MonoInternalThread is a pinned managed object and hangs off a `__thread` variable. Each records
 * the thread's pthread_t, and the second points to the first. That triangle identifies both slots
 * and the layout in a stripped runtime, and is checked again on every read.
 */
#include "symres/mono/threads.h"

#include "symres/thread_local.h"

enum {
    NAME_LIMIT = 4096,   /* in code units; a longer name is cut */
    INTERNAL_SIZE = 200, /* enough for every field of every layout */
};

/* The first row that the version allows and the process confirms is used. */
static const MonoThreadLayout layouts[] = {
    /* since, name, length, unit, pthread, info, pool, managed id */
    {6, 6, 40, 52, 1, 80, 104, 168, 184}, /* seen in 6.12 */
    {6, 6, 40, 60, 1, 88, 112, 176, 192}, /* seen in 6.8 */
    {5, 0, 48, 56, 2, 80, 104, 168, 184}, /* seen in 5.14 */
    {4, 0, 40, 48, 2, 72, 96, 160, 176},  /* seen in 4.8 */
};

struct MonoThreads {
    const MonoBinary *binary;
    const MonoThreadLayout *layout;
    struct task_slot info_slot, internal_slot;
};

MonoThreads *mono_threads_new(const MonoBinary *binary)
{
    MonoThreads *threads = g_new0(MonoThreads, 1);
    threads->binary = binary;
    return threads;
}

void mono_threads_free(MonoThreads *threads)
{
    g_free(threads);
}

void mono_thread_clear(MonoThread *thread)
{
    g_clear_pointer(&thread->name, g_free);
}

static bool is_info(Memory *memory, uint64_t info, uint64_t thread_pointer)
{
    return memory_read_u64(memory, info + MONO_THREAD_INFO_KEY) == thread_pointer;
}

typedef struct {
    const MonoBinary *binary;
    Memory *memory;
    uint64_t thread_pointer;
    const MonoThreadLayout *layout;
    uint64_t info;
} Discovery;

static bool test_internal(uint64_t value, void *data)
{
    Discovery *found = data;
    for (const MonoThreadLayout *row = layouts; row < layouts + G_N_ELEMENTS(layouts); row++) {
        if (memory_read_u64(found->memory, value + row->pthread) != found->thread_pointer ||
            !mono_binary_at_least(found->binary, row->major, row->minor))
            continue;
        uint64_t info = memory_read_u64(found->memory, value + row->info);
        if (info != found->thread_pointer && is_info(found->memory, info, found->thread_pointer)) {
            found->layout = row;
            found->info = info;
            return true;
        }
    }
    return false;
}

static bool test_info(uint64_t value, void *data)
{
    return value == ((Discovery *)data)->info;
}

static bool discover(MonoThreads *threads, Memory *memory, uint64_t thread_pointer)
{
    if (!thread_pointer)
        return false;
    g_autoptr(Memory) cache = memory_cache_new(memory);
    Discovery found = {
        .binary = threads->binary, .memory = cache, .thread_pointer = thread_pointer};
    if (thread_local_find(cache, thread_pointer, test_internal, &found, &threads->internal_slot) &&
        thread_local_find(cache, thread_pointer, test_info, &found, &threads->info_slot))
        threads->layout = found.layout;
    return threads->layout;
}

/* A read of the process costs as much for a word as for a structure. */
static Memory *read_ahead(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    Memory *ahead = memory_overlay_new(memory);
    if (memory_read(memory, address, buffer, size))
        memory_overlay_add(ahead, address, buffer, size);
    return ahead;
}

static char *read_name(const MonoThreadLayout *layout, Memory *memory, Memory *fields,
                       uint64_t internal)
{
    uint64_t characters = memory_read_u64(fields, internal + layout->name);
    uint32_t length = memory_read_u32(fields, internal + layout->name_length);
    length = MIN(length, NAME_LIMIT);
    gunichar2 text[NAME_LIMIT];
    if (!length || !memory_read(memory, characters, text, length * layout->name_unit))
        return nullptr;
    /* Renaming frees the old text, so it counts only if it is still in use after the read. */
    if (memory_read_u64(memory, internal + layout->name) != characters)
        return nullptr;
    return layout->name_unit == 1 ? g_utf8_make_valid((char *)text, length)
                                  : g_utf16_to_utf8(text, length, nullptr, nullptr, nullptr);
}

bool mono_thread_read(MonoThreads *threads, Memory *memory, pid_t tid, uint64_t thread_pointer,
                      MonoThread *thread)
{
    if (!thread_pointer)
        thread_pointer = thread_local_pointer(memory, tid);
    *thread = (MonoThread){.tid = tid, .thread_pointer = thread_pointer};
    if (!thread_pointer || (!threads->layout && !discover(threads, memory, thread_pointer)))
        return false;

    uint64_t info = thread_local_read(memory, &threads->info_slot, thread_pointer);
    uint8_t info_bytes[MONO_THREAD_INFO_STACK_HIGH + sizeof(uint64_t)];
    g_autoptr(Memory) native = read_ahead(memory, info, info_bytes, sizeof info_bytes);
    if (!is_info(native, info, thread_pointer))
        return false;
    thread->info = info;
    thread->small_id = memory_read_u32(native, info + MONO_THREAD_INFO_SMALL_ID);
    thread->stack_low = memory_read_u64(native, info + MONO_THREAD_INFO_STACK_LOW);
    thread->stack_high = memory_read_u64(native, info + MONO_THREAD_INFO_STACK_HIGH);

    const MonoThreadLayout *layout = threads->layout;
    uint64_t internal = thread_local_read(memory, &threads->internal_slot, thread_pointer);
    uint8_t internal_bytes[INTERNAL_SIZE];
    g_autoptr(Memory) managed = read_ahead(memory, internal, internal_bytes, sizeof internal_bytes);
    if (memory_read_u64(managed, internal + layout->info) == info) {
        thread->internal = internal;
        thread->managed_id = memory_read_u32(managed, internal + layout->managed_id);
        thread->pool = memory_read_u8(managed, internal + layout->pool);
        thread->name = read_name(layout, memory, managed, internal);
    }
    return true;
}

GArray *mono_threads_list(MonoThreads *threads, Memory *memory, const Proc *proc)
{
    GArray *list = g_array_new(false, false, sizeof(MonoThread));
    g_array_set_clear_func(list, (GDestroyNotify)mono_thread_clear);
    g_autoptr(GArray) tids = proc_list_threads(proc);
    MonoThread thread;
    /* A thread with no managed side cannot teach the layout, and needs it to be recognised. */
    for (guint i = 0; tids && i < tids->len && !threads->layout; i++)
        discover(threads, memory, thread_local_pointer(memory, g_array_index(tids, pid_t, i)));
    for (guint i = 0; tids && i < tids->len && threads->layout; i++)
        if (mono_thread_read(threads, memory, g_array_index(tids, pid_t, i), 0, &thread))
            g_array_append_val(list, thread);
    return list;
}

const struct task_slot *mono_threads_info_slot(const MonoThreads *threads)
{
    return threads->layout ? &threads->info_slot : nullptr;
}

const MonoThreadLayout *mono_threads_layout(const MonoThreads *threads)
{
    return threads->layout;
}
