/*
 * Counts the calls of chosen methods with execute breakpoints. A uprobe needs a file, and compiled
 * code has none; a debug register works anywhere and changes nothing in the target.
 */
#include "loader/cpu_clock.h"
#include "loader/sources/launch_option.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

enum {
    DEBUG_REGISTERS = 4
};

static char **wanted;

typedef struct {
    uint64_t address;
    char *name;
} Breakpoint;

/* The calls from one thread and stack since the last flush. */
typedef struct {
    uint64_t key; /* first, for g_int64_hash */
    Sample sample;
} Calls;

typedef struct {
    Breakpoint breakpoints[DEBUG_REGISTERS];
    size_t breakpoint_count;
    bool found[DEBUG_REGISTERS]; /* for each of `wanted` */
    GHashTable *calls;
} State;

static gboolean add_wanted([[maybe_unused]] const char *option, const char *method,
                           [[maybe_unused]] void *data, GError **error)
{
    guint count = wanted ? g_strv_length(wanted) : 0;
    if (count == DEBUG_REGISTERS)
        return usage_fail(
            error, "--calls: '%s' is a fifth method, and the processor has only four breakpoints",
            method);
    if (!strchr(method, ':'))
        return usage_fail(error, "--calls: write '%s' as Class:Method, as reports do", method);
    wanted = g_renew(char *, wanted, count + 2);
    wanted[count] = g_strdup(method);
    wanted[count + 1] = nullptr;
    return true;
}

static const GOptionEntry options[] = {
    {"calls", 0, 0, G_OPTION_ARG_CALLBACK, add_wanted,
     "Count the calls of Class:Method, at about 10 us each; up to four", "METHOD"},
    {},
};

static const SourceProbe probes[] = {{"compiled_method", PROBE_JIT_DONE, .tag = SOURCE_CALLS}, {}};

static bool requested(void)
{
    return wanted;
}

static bool prepare(Recorder *recorder, void *state, GError **error)
{
    ((State *)state)->calls = g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr, g_free);
    programs_select(recorder->programs, "compiled");
    launch_option_set(recorder, LAUNCH_COMPILE_EVERY_METHOD);
    return wanted || usage_fail(error, "say which methods to count with --calls METHOD");
}

/* `method` may leave out the namespace, outer classes and the arguments. */
static bool is_called(const char *full_name, const char *method)
{
    const char *colon = strchr(full_name, ':');
    for (const char *at = full_name; colon && (at = strstr(at, method)) && at < colon; at++) {
        char after = at[strlen(method)];
        if ((at == full_name || at[-1] == '.' || at[-1] == '/') &&
            (!after || after == ' ' || after == '<'))
            return true;
    }
    return false;
}

static bool is_wanted(State *state, const char *full_name)
{
    bool any = false;
    for (size_t i = 0; wanted[i]; i++)
        if (is_called(full_name, wanted[i]))
            any = state->found[i] = true;
    return any;
}

/* Whether a breakpoint was set just now. */
static bool consider(Recorder *recorder, State *state, const char *name, uint64_t address)
{
    if (!is_wanted(state, name))
        return false;
    for (size_t i = 0; i < state->breakpoint_count; i++)
        if (state->breakpoints[i].address == address)
            return false;
    struct perf_event_attr breakpoint = {.type = PERF_TYPE_BREAKPOINT,
                                         .sample_period = 1,
                                         .bp_type = HW_BREAKPOINT_X,
                                         .bp_addr = address,
                                         .bp_len = sizeof(long),
                                         .exclude_kernel = true};
    g_autoptr(GError) error = nullptr;
    if (state->breakpoint_count < DEBUG_REGISTERS &&
        cpu_event_attach(recorder->programs, recorder->bpf->progs.calls_hit, breakpoint,
                         "a breakpoint", &error)) {
        state->breakpoints[state->breakpoint_count++] = (Breakpoint){address, g_strdup(name)};
        return true;
    }
    journal_notice(&recorder->journal, "calls of %s are not counted: %s", name,
                   error ? error->message
                         : "overloads and instantiations have taken all four breakpoints; add the "
                           "arguments to --calls");
    return false;
}

static void consider_image(Recorder *recorder, State *state, Process *process,
                           const CodeRegion *region)
{
    AotImage *image = region->module ? module_aot_image(region->module) : nullptr;
    for (AotCode code = {}; image && aot_image_next(image, &code);) {
        g_autoptr(AotName) name =
            code.kind != AOT_CODE_METHOD
                ? nullptr
                : aot_image_describe(image, &code, assembly_set_find_metadata,
                                     symbolizer_assemblies(process->symbolizer));
        if (name && !name->wrapper)
            consider(recorder, state, name->full_name, code.start + region->bias);
    }
}

static void process_ready(Recorder *recorder, void *state, Process *process)
{
    g_autoptr(GPtrArray) codes =
        symbolizer_list_code(process->symbolizer, process_memory(process, clock_now()));
    for (guint i = 0; i < codes->len; i++) {
        const CompiledCode *code = codes->pdata[i];
        if (code->token)
            consider(recorder, state, code->name, code->info.code_start);
    }
    if (launch_option_is_set(process, LAUNCH_COMPILE_EVERY_METHOD))
        return;
    for (size_t i = 0; i < address_space_region_count(process->space); i++)
        consider_image(recorder, state, process, address_space_region(process->space, i));
}

static void add_compiled(Recorder *recorder, State *state, const struct event_record *compiled)
{
    const CompiledCode *code = stack_table_find_code(recorder->stacks, compiled->stack);
    if (code && code->token && consider(recorder, state, code->name, code->info.code_start))
        journal_notice(&recorder->journal,
                       "%s was compiled during the recording, and its calls in the next %.2f ms "
                       "were not seen; for an exact count, attach once it has run",
                       code->name, (double)(clock_now() - compiled->header.time) / NS_PER_MS);
}

/* After its domain has been unloaded, other code may come to lie at a breakpoint. */
static bool ends_in_counted_method(const State *state, const Profile *profile, StackId stack)
{
    const Frame *leaf = profile_frame(profile, profile_stack_frame(profile, stack));
    for (size_t i = 0; i < state->breakpoint_count; i++)
        if (!strcmp(state->breakpoints[i].name, profile_string(profile, leaf->name)))
            return true;
    return leaf->kind == FRAME_MARKER;
}

static void add_call(Recorder *recorder, State *state, Process *process,
                     const struct event_record *call)
{
    uint64_t key = hash_mix(call->stack, call->header.tid);
    Calls *calls = g_hash_table_lookup(state->calls, &key);
    if (calls) {
        calls->sample.value = ++calls->sample.count;
        return;
    }
    Calls first = {key, process_sample(process, &call->header)};
    first.sample.stack = stack_table_find(recorder->stacks, call->stack);
    if (ends_in_counted_method(state, recorder->journal.profile, first.sample.stack))
        g_hash_table_add(state->calls, g_memdup2(&first, sizeof first));
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    if (header->kind)
        add_call(recorder, state, process, (const struct event_record *)header);
    else
        add_compiled(recorder, state, (const struct event_record *)header);
}

static void flush(Recorder *recorder, void *data, [[maybe_unused]] uint64_t now)
{
    State *state = data;
    GHashTableIter each;
    void *calls;
    for (g_hash_table_iter_init(&each, state->calls);
         g_hash_table_iter_next(&each, &calls, nullptr);)
        recorder_add_own_sample(recorder, EVENT_CALLS, &((Calls *)calls)->sample);
    g_hash_table_remove_all(state->calls);
}

static void stop(Recorder *recorder, void *state, [[maybe_unused]] uint64_t now)
{
    for (size_t i = 0; wanted[i]; i++)
        if (!((State *)state)->found[i])
            journal_notice(&recorder->journal,
                           "no code of %s was found: it is misspelt, was never called, "
                           "or is inlined into its callers",
                           wanted[i]);
}

static void release(void *data)
{
    State *state = data;
    for (size_t i = 0; i < state->breakpoint_count; i++)
        g_free(state->breakpoints[i].name);
    g_clear_pointer(&state->calls, g_hash_table_unref);
}

SOURCE(calls, .event = EVENT_CALLS, .id = SOURCE_CALLS, .state_size = sizeof(State),
       .probes = probes, .options = options, .requested = requested, .prepare = prepare,
       .process_ready = process_ready, .record = record, .flush = flush, .stop = stop,
       .release = release);
