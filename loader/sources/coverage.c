/* Which methods of the application ran. Mono compiles a method when it is first called. */
#include "loader/sources/launch_option.h"
#include "symres/metadata/method_name.h"

#include <string.h>

enum {
    METHOD_TOKENS = 0x06000000, /* plus the row, from 1 */
};

typedef struct {
    GHashTable
        *assemblies; /* by Process, a table from KnownAssembly to the set of tokens that ran */
} State;

static const SourceProbe probes[] = {{"compiled_method", PROBE_JIT_DONE, .tag = SOURCE_COVERAGE},
                                     {}};

static bool prepare(Recorder *recorder, void *state, [[maybe_unused]] GError **error)
{
    ((State *)state)->assemblies =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_hash_table_unref);
    programs_select(recorder->programs, "compiled");
    launch_option_set(recorder, LAUNCH_COMPILE_EVERY_METHOD);
    return true;
}

static bool is_applications(const KnownAssembly *assembly)
{
    /* A bundle or a game brings its own copy of the class libraries. */
    return g_strcmp0(assembly->name, "mscorlib") != 0 && g_strcmp0(assembly->name, "System") != 0 &&
           !g_str_has_prefix(assembly->name, "System.") &&
           !(assembly->path && strstr(assembly->path, "/mono/gac/"));
}

/* The tokens that ran; nullptr for an assembly that is not the application's. */
static GHashTable *add_assembly(State *state, Process *process, const KnownAssembly *assembly)
{
    GHashTable *assemblies = g_hash_table_lookup(state->assemblies, process);
    if (!assemblies || !assembly)
        return nullptr;
    GHashTable *ran = g_hash_table_lookup(assemblies, assembly);
    if (!ran && is_applications(assembly)) {
        ran = g_hash_table_new(nullptr, nullptr);
        g_hash_table_insert(assemblies, (void *)assembly, ran);
        /* Now, since one that was loaded from memory goes when the process does. */
        assembly_set_metadata(symbolizer_assemblies(process->symbolizer), assembly);
    }
    return ran;
}

static void add_method(State *state, Process *process, const CompiledCode *code)
{
    GHashTable *ran = code ? add_assembly(state, process, code->assembly) : nullptr;
    if (ran)
        g_hash_table_add(ran, GUINT_TO_POINTER(code->token));
}

/* So that an assembly of which nothing ran is listed too. */
static void add_loaded_assemblies(State *state, Process *process)
{
    g_autoptr(GPtrArray) images =
        mono_list_images(process->runtime, address_space_memory(process->space));
    for (guint i = 0; i < images->len; i++)
        add_assembly(
            state, process,
            assembly_set_add(symbolizer_assemblies(process->symbolizer), images->pdata[i]));
}

static void process_ready(Recorder *recorder, void *data, Process *process)
{
    State *state = data;
    Module *runtime = address_space_runtime_module(process->space);
    if (!probe_sites_find(module_probe_sites(runtime), PROBE_JIT_DONE, nullptr))
        return;
    g_hash_table_insert(
        state->assemblies, process,
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_hash_table_unref));
    /* Only the `mono` program reads its options from the environment. */
    if (!launch_option_is_set(process, LAUNCH_COMPILE_EVERY_METHOD) ||
        strstr(module_name(runtime), ".so"))
        journal_notice(
            &recorder->journal,
            "methods that were inlined or compiled ahead of time may be listed as never "
            "run; to see them, launch the program with `record -e coverage -- mono ...`");
    g_autoptr(GPtrArray) codes =
        symbolizer_list_code(process->symbolizer, process_memory(process, clock_now()));
    for (guint i = 0; i < codes->len; i++)
        add_method(state, process, codes->pdata[i]);
    add_loaded_assemblies(state, process);
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    add_method(
        state, process,
        stack_table_find_code(recorder->stacks, ((const struct event_record *)header)->stack));
}

static void flush([[maybe_unused]] Recorder *recorder, void *state, [[maybe_unused]] uint64_t now)
{
    g_autoptr(GList) processes = g_hash_table_get_keys(((State *)state)->assemblies);
    for (const GList *each = processes; each; each = each->next)
        add_loaded_assemblies(state, each->data);
}

static void report_assembly(Recorder *recorder, Process *process, const KnownAssembly *known,
                            GHashTable *ran, Sample sample)
{
    AssemblySet *set = symbolizer_assemblies(process->symbolizer);
    Assembly *assembly = assembly_set_metadata(set, known);
    if (!assembly) {
        journal_notice(&recorder->journal,
                       "the methods of %s are not listed: its metadata cannot be read",
                       known->name);
        return;
    }
    SourceLines *lines = assembly_set_lines(set, known);
    for (uint32_t token = METHOD_TOKENS + 1;
         token <= METHOD_TOKENS + assembly_method_count(assembly); token++) {
        g_autoptr(MethodName) name =
            assembly_method_has_body(assembly, token)
                ? method_name_read(assembly_tables(assembly), token, nullptr)
                : nullptr;
        if (!name)
            continue;
        g_autofree char *full_name = method_name_spell(name);
        Symbol symbol = {.kind = SYMBOL_MANAGED,
                         .name = full_name,
                         .module = known->name,
                         .class_name = name->class_name,
                         .name_space = name->name_space};
        if (lines)
            source_lines_first(lines, token, &symbol.file, &symbol.line);
        sample.stack = stack_table_push(recorder->stacks, 0, &symbol);
        sample.value = g_hash_table_contains(ran, GUINT_TO_POINTER(token));
        recorder_add_own_sample(recorder, EVENT_COVERAGE, &sample);
    }
}

static void process_ended(Recorder *recorder, void *data, Process *process, uint64_t time)
{
    State *state = data;
    GHashTable *assemblies = g_hash_table_lookup(state->assemblies, process);
    if (!assemblies)
        return;
    add_loaded_assemblies(state, process);
    Sample sample =
        process_sample(process, &(struct record_header){.time = time, .tid = process->pid});
    GHashTableIter each;
    void *assembly, *ran;
    for (g_hash_table_iter_init(&each, assemblies); g_hash_table_iter_next(&each, &assembly, &ran);)
        report_assembly(recorder, process, assembly, ran, sample);
    g_hash_table_remove(state->assemblies, process);
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->assemblies, g_hash_table_unref);
}

SOURCE(coverage, .event = EVENT_COVERAGE, .id = SOURCE_COVERAGE, .state_size = sizeof(State),
       .probes = probes, .prepare = prepare, .process_ready = process_ready, .record = record,
       .flush = flush, .process_ended = process_ended, .release = release);
