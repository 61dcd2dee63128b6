#include "loader/process.h"

#include "loader/clock.h"
#include "loader/description.h"

#include <string.h>

typedef struct {
    uint64_t thread_pointer;
    uint64_t start, end; /* by clock_now, or 0 */
    char *name;
    ThreadId id;
    unsigned generation;
} Thread;

static void thread_free(Thread *thread)
{
    g_free(thread->name);
    g_free(thread);
}

Process *process_new(Journal *journal, uint32_t serial, pid_t pid, AddressSpace *space,
                     const char *name, bool all_lines)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .serial = serial,
        .pid = pid,
        .journal = journal,
        .space = space,
        .symbolizer = space ? symbolizer_new(space, all_lines) : nullptr,
        .cache = space ? memory_cache_new(address_space_memory(space)) : nullptr,
        .name = g_strdup(space ? address_space_application(space) : name),
        .threads = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)thread_free),
        .classes = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
    };
    return process;
}

void process_free(Process *process)
{
    for (size_t id = 0; id < SOURCES; id++)
        pacer_free(process->pacers[id]);
    g_hash_table_unref(process->classes);
    g_hash_table_unref(process->threads);
    g_free(process->name);
    memory_free(process->cache);
    g_clear_pointer(&process->mono_threads, mono_threads_free);
    g_clear_pointer(&process->symbolizer, symbolizer_free);
    g_clear_pointer(&process->space, address_space_free);
    g_free(process);
}

Memory *process_memory(Process *process, uint64_t time)
{
    if (time > process->cache_cleared_at) {
        process->cache_cleared_at = clock_now();
        memory_cache_clear(process->cache);
    }
    return process->cache;
}

Memory *process_overlay(Process *process, const struct name_record *record)
{
    Memory *overlay = memory_overlay_new(process_memory(process, record->header.time));
    for (size_t at = 0; at < record->size;) {
        const struct memory_copy *copy = (const struct memory_copy *)(record->copies + at);
        memory_overlay_add(overlay, copy->address, copy + 1, copy->size);
        at += sizeof *copy + ((copy->size + 7) & ~7);
    }
    return overlay;
}

static void store_process(Process *process)
{
    Journal *journal = process->journal;
    if (process->generation != journal->generation) {
        process->generation = journal->generation;
        process->id = process->assemblies_listed = 0;
    }
    ProfileProcess stored = describe_process(journal->profile, process->pid, process->name,
                                             process->space, process->runtime);
    process->id = profile_set_process(journal->profile, process->id, &stored);
}

static void add_module(Journal *journal, const char *path, const char *id)
{
    profile_add_module(journal->profile, &(ProfileModule){journal_string(journal, path),
                                                          journal_string(journal, id)});
}

void process_describe(Process *process)
{
    if (!process->space || process->generation != process->journal->generation)
        return;
    for (size_t i = 0; i < address_space_region_count(process->space); i++) {
        const Module *module = address_space_region(process->space, i)->module;
        if (module && module_problem(module))
            profile_add_notice(process->journal->profile, module_problem(module));
        if (module)
            add_module(process->journal, elf_file_path(module_file(module)),
                       elf_file_build_id(module_file(module)));
    }
    const GPtrArray *assemblies = assembly_set_list(symbolizer_assemblies(process->symbolizer));
    for (; process->assemblies_listed < assemblies->len; process->assemblies_listed++) {
        const KnownAssembly *known = assemblies->pdata[process->assemblies_listed];
        add_module(process->journal, known->path ? known->path : known->name, known->mvid);
    }
}

static void store_thread(Process *process, pid_t tid, Thread *thread)
{
    Journal *journal = process->journal;
    if (process->generation != journal->generation)
        store_process(process);
    ProfileThread stored = {process->id, tid, journal_string(journal, thread->name),
                            journal_time(journal, thread->start),
                            journal_time(journal, thread->end)};
    thread->id = profile_set_thread(
        journal->profile, thread->generation == journal->generation ? thread->id : 0, &stored);
    thread->generation = journal->generation;
}

static Thread *add_thread(Process *process, pid_t tid)
{
    Thread *thread = g_new0(Thread, 1);
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

/* One that we did not see start goes by the kernel's name until a better one is known. */
static Thread *get_thread(Process *process, pid_t tid)
{
    Thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (thread)
        return thread;
    thread = add_thread(process, tid);
    g_autofree char *path = g_strdup_printf("task/%d/comm", tid);
    size_t size;
    char *name = process->space && tid != process->pid
                     ? proc_read_file(address_space_proc(process->space), path, &size)
                     : nullptr;
    thread->name = name ? g_strchomp(name) : g_strdup(tid == process->pid ? "main" : nullptr);
    return thread;
}

static void rename_thread(Thread *thread, const char *name)
{
    g_free(thread->name);
    thread->name = g_strdup(name);
}

void process_adopt_runtime(Process *process, MonoRuntime *runtime)
{
    process->runtime = runtime;
    process->mono_threads = mono_threads_new(mono_runtime_binary(runtime));
    store_process(process);
    g_autoptr(GArray) threads =
        mono_threads_list(process->mono_threads, address_space_memory(process->space),
                          address_space_proc(process->space));
    for (guint i = 0; i < threads->len; i++) {
        const MonoThread *managed = &g_array_index(threads, MonoThread, i);
        Thread *thread = get_thread(process, managed->tid);
        thread->thread_pointer = managed->thread_pointer;
        if (managed->name)
            rename_thread(thread, managed->name);
        store_thread(process, managed->tid, thread);
    }
}

ThreadId process_thread(Process *process, pid_t tid)
{
    Thread *thread = get_thread(process, tid);
    if (thread->generation != process->journal->generation)
        store_thread(process, tid, thread);
    return thread->id;
}

pid_t process_find_thread(const Process *process, uint64_t thread_pointer)
{
    GHashTableIter each;
    void *tid, *value;
    for (g_hash_table_iter_init(&each, process->threads);
         g_hash_table_iter_next(&each, &tid, &value);) {
        const Thread *thread = value;
        if (thread->thread_pointer == thread_pointer && !thread->end)
            return GPOINTER_TO_INT(tid);
    }
    return 0;
}

void process_update_thread(Process *process, const struct task_record *record)
{
    const struct record_header *header = &record->header;
    pid_t tid = header->tid;
    if (header->type == RECORD_THREAD_NAME && !header->kind)
        tid = process_find_thread(process, record->thread_pointer);
    if (!tid)
        return;
    bool starts = header->type == RECORD_THREAD_START || header->type == RECORD_EXEC;
    Thread *thread = starts ? add_thread(process, tid) : get_thread(process, tid);
    thread->thread_pointer = record->thread_pointer;
    if (starts) {
        /* Its kernel name is still that of the thread that made it. */
        thread->start = header->time;
        process->threads_started++;
        thread->name = g_strdup(tid == process->pid ? "main" : nullptr);
    } else if (header->type == RECORD_THREAD_END) {
        thread->end = header->time;
    } else if (header->type == RECORD_THREAD_NAME || !thread->name ||
               !g_str_has_prefix(thread->name, record->name)) {
        rename_thread(thread, record->name); /* the kernel's is cut short, and may come second */
    }
    store_thread(process, tid, thread);
}

static const char *remember_class(Process *process, Memory *memory, uint64_t klass)
{
    const char *name =
        process->runtime ? mono_class_name(process->runtime, memory, klass) : nullptr;
    if (name)
        g_hash_table_insert(process->classes, GSIZE_TO_POINTER(klass), g_strdup(name));
    return name;
}

const char *process_find_class(Process *process, uint64_t klass, uint64_t time)
{
    const char *name = g_hash_table_lookup(process->classes, GSIZE_TO_POINTER(klass));
    return name || !process->space ? name
                                   : remember_class(process, process_memory(process, time), klass);
}

StringId process_class_name(Process *process, uint64_t klass)
{
    const char *name = process_find_class(process, klass, clock_now());
    return journal_string(process->journal, name ? name : "[unknown]");
}

void process_add_class(Process *process, const struct name_record *record)
{
    if (!process->space)
        return;
    g_autoptr(Memory) overlay = process_overlay(process, record);
    remember_class(process, overlay, record->address);
}

void process_forget_names(Process *process)
{
    g_hash_table_remove_all(process->classes);
    if (process->runtime)
        mono_runtime_forget(process->runtime);
}

Sample process_sample(Process *process, const struct record_header *header)
{
    return (Sample){.time = journal_time(process->journal, header->time),
                    .value = 1,
                    .count = 1,
                    .thread = process_thread(process, header->tid)};
}

static gboolean has_ended([[maybe_unused]] void *tid, void *thread, void *before)
{
    uint64_t end = ((Thread *)thread)->end;
    return end && end < *(uint64_t *)before;
}

void process_drop_threads(Process *process, uint64_t ended_before)
{
    g_hash_table_foreach_remove(process->threads, has_ended, &ended_before);
}
