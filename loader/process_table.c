#include "loader/process_table.h"

#include <bpf/bpf.h>

/* A runtime that is half set up can look wrong, so it gets more tries, each twice as late. */
enum {
    FAILURES_TO_SETTLE = 6,
    LONGEST_BACKOFF = 10,
};

struct ProcessTable {
    Recorder *recorder;
    SourceSet *sources;
    ModuleCache *modules;
    bool all_lines;
    GHashTable *by_pid;
    char *application;
};

ProcessTable *process_table_new(Recorder *recorder, SourceSet *sources, ModuleCache *modules,
                                bool all_lines)
{
    ProcessTable *table = g_new(ProcessTable, 1);
    *table = (ProcessTable){
        recorder, sources, modules, all_lines, g_hash_table_new(nullptr, nullptr), nullptr};
    recorder->processes =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)process_free);
    return table;
}

void process_table_free(ProcessTable *table)
{
    g_hash_table_unref(table->recorder->processes);
    g_hash_table_unref(table->by_pid);
    g_free(table->application);
    g_free(table);
}

static int tracked_map(const ProcessTable *table)
{
    return bpf_map__fd(table->recorder->bpf->maps.tracked);
}

/* Whether `pid` has neither ended nor run exec since it was given `serial`. */
static bool is_current(const ProcessTable *table, uint32_t pid, uint32_t serial)
{
    uint32_t now;
    return bpf_map_lookup_elem(tracked_map(table), &pid, &now) == 0 && now == serial;
}

bool process_table_tracks(const ProcessTable *table, pid_t pid)
{
    uint32_t serial;
    return bpf_map_lookup_elem(tracked_map(table), &pid, &serial) == 0;
}

static void adopt_runtime(ProcessTable *table, Process *process, MonoRuntime *runtime)
{
    Recorder *recorder = table->recorder;
    if (process->runtime_settled)
        programs_advance_epoch(recorder->programs); /* it was unwound as if it were not Mono */
    process->runtime_settled = true;
    process->unwind_runtime = (struct mono_runtime){
        *mono_runtime_layout(runtime), *mono_runtime_globals(runtime),
        source_set_sees_retirements(table->sources, process->pid,
                                    address_space_runtime_module(process->space))};
    bpf_map_update_elem(bpf_map__fd(recorder->bpf->maps.runtimes), &process->serial,
                        &process->unwind_runtime, BPF_ANY);
    process_adopt_runtime(process, runtime);
    source_set_process_ready(table->sources, process);
}

static bool is_starting(const Process *process)
{
    return !process->runtime && process->space && address_space_runtime_module(process->space);
}

/* Validates the runtime, unless that has been tried since `time`. */
static void check_runtime(ProcessTable *table, Process *process, uint64_t time)
{
    if (!is_starting(process) || time < process->next_validation)
        return;
    if (!process->next_validation) {
        Module *module = address_space_runtime_module(process->space);
        if (module_binary(module, nullptr))
            source_set_attach(table->sources, process->pid, module);
        if (!table->application)
            table->application = g_strdup(address_space_application(process->space));
    }
    MonoRuntimeState state = address_space_runtime_state(process->space);
    process->next_validation = clock_now();
    if (state == MONO_RUNTIME_VALID) {
        adopt_runtime(table, process, address_space_runtime(process->space, nullptr));
    } else if (state == MONO_RUNTIME_INVALID) {
        process->failed_validations++;
        process->runtime_settled |= process->failed_validations >= FAILURES_TO_SETTLE;
        process->next_validation += NS_PER_MS << MIN(process->failed_validations, LONGEST_BACKOFF);
    }
}

/* At each flush, since every part of a rotation stands alone, and a recording may be cut short. */
static void describe(ProcessTable *table, Process *process)
{
    process_describe(process);
    if (process->space)
        source_set_note_missing(table->sources, process->pid,
                                address_space_runtime_module(process->space));
    g_autoptr(GError) error = nullptr;
    if (process->runtime_settled && !address_space_runtime(process->space, &error))
        journal_notice(process->journal,
                       "%s; its code is named only by its perf map, and unwound by frame pointers",
                       error->message);
}

static void end_process(ProcessTable *table, Process *process, uint64_t time)
{
    Recorder *recorder = table->recorder;
    source_set_process_ended(table->sources, process, time);
    describe(table, process);
    g_autofree char *notice =
        process->space ? perf_map_notice(symbolizer_perf_map(process->symbolizer)) : nullptr;
    if (notice)
        profile_add_notice(recorder->journal.profile, notice);
    bpf_map_delete_elem(bpf_map__fd(recorder->bpf->maps.runtimes), &process->serial);
    if (g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(process->pid)) == process)
        g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
    g_hash_table_remove(recorder->processes, GUINT_TO_POINTER(process->serial));
}

static Process *add_process(ProcessTable *table, uint32_t serial, pid_t pid, AddressSpace *space,
                            uint64_t opened_at, const char *name)
{
    Recorder *recorder = table->recorder;
    Process *process = process_new(&recorder->journal, serial, pid, space, name, table->all_lines);
    process->opened_at = opened_at;
    g_hash_table_insert(recorder->processes, GUINT_TO_POINTER(serial), process);
    /* A late record of one that has ended must not cut off its successor from the mappings. */
    const Process *other = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    if (!other || other->serial < serial)
        g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
    return process;
}

Process *process_table_attach(ProcessTable *table, AddressSpace *space, uint64_t opened_at)
{
    uint32_t pid = proc_pid(address_space_proc(space));
    uint32_t serial =
        __atomic_add_fetch(&table->recorder->bpf->bss->last_process, 1, __ATOMIC_RELAXED);
    Process *process = add_process(table, serial, pid, space, opened_at, nullptr);
    check_runtime(table, process, NEVER);
    bpf_map_update_elem(tracked_map(table), &pid, &serial, BPF_ANY);
    /* If it ended meanwhile, BPF would go on to record whatever gets its pid next. */
    g_auto(GStrv) still_there = proc_read_command_line(address_space_proc(space));
    if (!still_there)
        bpf_map_delete_elem(tracked_map(table), &pid);
    return process;
}

static Process *find_process(const ProcessTable *table, const struct record_header *record)
{
    return g_hash_table_lookup(table->recorder->processes, GUINT_TO_POINTER(record->process));
}

static Process *open_process(ProcessTable *table, const struct record_header *record,
                             const char *name)
{
    Process *predecessor = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(record->pid));
    if (predecessor && predecessor->serial < record->process)
        end_process(table, predecessor, record->time);
    uint64_t now = clock_now();
    AddressSpace *space = address_space_open_shared(record->pid, table->modules, nullptr);
    if (space && !is_current(table, record->pid, record->process))
        g_clear_pointer(&space, address_space_free);
    return add_process(table, record->process, record->pid, space, now, name);
}

Process *process_table_get(ProcessTable *table, const struct record_header *record)
{
    Process *process = find_process(table, record);
    if (!process)
        process = open_process(table, record, "[ended]");
    check_runtime(table, process, record->time);
    return process;
}

void process_table_add(ProcessTable *table, const struct record_header *record)
{
    const struct task_record *task = (const struct task_record *)record;
    /* A child that has only forked is opened if it is ever sampled: most go straight to exec. */
    Process *process = find_process(table, record);
    if (!process && record->type == RECORD_EXEC)
        process = open_process(table, record, task->name);
    /* The kernel ties probes to the main thread, which another thread's exec has ended. */
    if (record->type == RECORD_EXEC && record->kind)
        source_set_detach(table->sources, record->pid);

    if (record->type == RECORD_PROCESS_END) {
        if (process)
            end_process(table, process, record->time);
        source_set_detach(table->sources, record->pid);
    } else if (process && record->type == RECORD_DOMAIN_UNLOADED) {
        process_forget_names(process);
        stack_table_forget_frames(table->recorder->stacks);
    } else if (process) {
        process_update_thread(process, task);
        check_runtime(table, process, record->time);
    }
}

static void note_replaced_code(ProcessTable *table)
{
    programs_advance_epoch(table->recorder->programs);
    stack_table_forget_frames(table->recorder->stacks);
}

/* An exec gives up the old memory some time before it is announced, if the disk is slow. */
static bool runs_same_program(const ProcessTable *table, const Process *process)
{
    const AddressSpace *space = process->space;
    bool readable = false;
    uint8_t byte;
    for (size_t i = 0; !readable && i < address_space_region_count(space); i++)
        readable = memory_read(address_space_memory(space), address_space_region(space, i)->start,
                               &byte, sizeof byte);
    return readable && is_current(table, process->pid, process->serial);
}

void process_table_map(pid_t pid, const Mapping *mapping, uint64_t time, void *data)
{
    ProcessTable *table = data;
    if (!mapping) {
        g_autoptr(GList) processes = g_hash_table_get_values(table->by_pid);
        for (const GList *each = processes; each; each = each->next) {
            const Process *process = each->data;
            if (process->space && address_space_refresh(process->space))
                note_replaced_code(table);
        }
        return;
    }
    Process *process = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    /* Exec maps the next program before it says so. That is the successor's, who reads it anew. */
    if (!process || !process->space || time < process->opened_at ||
        (!address_space_runtime_module(process->space) && !runs_same_program(table, process)))
        return;
    if (address_space_map(process->space, mapping))
        note_replaced_code(table);
}

bool process_table_poll(ProcessTable *table)
{
    bool starting = false;
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, table->by_pid);
         g_hash_table_iter_next(&each, nullptr, &value);) {
        Process *process = value;
        check_runtime(table, process, clock_now());
        /* A host may load the runtime long before it starts it. Then events will wake us. */
        starting |= is_starting(process) && !process->runtime_settled &&
                    clock_now() < process->opened_at + NS_PER_SECOND;
    }
    return starting;
}

void process_table_flush(ProcessTable *table, uint64_t now)
{
    g_autoptr(GList) processes = g_hash_table_get_values(table->recorder->processes);
    for (const GList *each = processes; each; each = each->next) {
        Process *process = each->data;
        describe(table, process);
        process_drop_threads(process, now - NS_PER_SECOND);
        /* Its last record was lost, or came before a sample from another CPU. */
        if (process->missed_at_flush) {
            pid_t pid = process->pid;
            end_process(table, process, now);
            if (!process_table_tracks(table, pid))
                source_set_detach(table->sources, pid);
        } else {
            process->missed_at_flush = !is_current(table, process->pid, process->serial);
        }
    }
}

void process_table_untrack(ProcessTable *table)
{
    uint32_t pid;
    while (bpf_map_get_next_key(tracked_map(table), nullptr, &pid) == 0)
        bpf_map_delete_elem(tracked_map(table), &pid);
}

void process_table_end_all(ProcessTable *table, uint64_t now)
{
    g_autoptr(GList) processes = g_hash_table_get_values(table->recorder->processes);
    for (const GList *each = processes; each; each = each->next)
        end_process(table, each->data, now);
}

const char *process_table_application(const ProcessTable *table)
{
    return table->application;
}
