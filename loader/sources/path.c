/* Paths that fail for their case, backslashes or drive letter, and where their strings were built.
 */
#include "loader/sources/launch_option.h"
#include "loader/sources/path_accesses.h"
#include "symres/mono/string_sites.h"

#define LONGEST_CALL (200 * NS_PER_MS) /* from its first failure to its last */

typedef struct {
    ProbeTarget target;
    Uprobes *uprobes;
} Attached;

typedef struct {
    PathCalls *calls;
    PathOrigins *origins;
    PathAccesses *accesses;
    GArray *attached;
    GHashTable *unseen; /* by Process, the marker for its strings that have no known origin */
} State;

static bool prepare(Recorder *recorder, [[maybe_unused]] void *state,
                    [[maybe_unused]] GError **error)
{
    launch_option_set(recorder, LAUNCH_NO_MANAGED_ALLOCATOR);
    return true;
}

static bool start(Recorder *recorder, void *data, [[maybe_unused]] GError **error)
{
    State *state = data;
    state->calls = path_calls_new(&recorder->journal);
    state->origins = path_origins_new(&recorder->journal, recorder->stacks, state->calls);
    state->accesses = path_accesses_new(recorder, state->calls, state->origins);
    state->attached = g_array_new(false, false, sizeof(Attached));
    state->unseen = g_hash_table_new(nullptr, nullptr);
    return true;
}

static bool probe_strings(Uprobes *uprobes, Module *module, GError **error)
{
    StringSites strings;
    const MonoBinary *binary = module_binary(module, error);
    if (!binary || !string_sites_find(binary, &strings, error))
        return false;
    /* In this order, so that no string is held through a collection or mistaken for built. */
    const GArray *gc = probe_sites_find(module_probe_sites(module), PROBE_GC_EVENT, error);
    return gc && uprobes_add(uprobes, (ProbeSite *)gc->data, gc->len, PATH_SITE_GC, error) &&
           uprobes_add(uprobes, &strings.literal, 1, PATH_SITE_LITERAL, error) &&
           uprobes_add(uprobes, &strings.allocated, 1, PATH_SITE_STRING, error) &&
           uprobes_attach(uprobes, error);
}

/* The accesses themselves need no probe, so a failure here loses no event. */
static bool attach(Recorder *recorder, void *state, const ProbeTarget *target,
                   [[maybe_unused]] GError **error)
{
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Uprobes) uprobes = uprobes_new(recorder->prober, target->pid, target->module,
                                             recorder->bpf->progs.path_string);
    if (probe_strings(uprobes, target->module, &cause))
        g_array_append_vals(((State *)state)->attached,
                            &(Attached){*target, g_steal_pointer(&uprobes)}, 1);
    else
        journal_notice(&recorder->journal, "where paths were built is unknown: %s", cause->message);
    return true;
}

static Attached *find_attached(const State *state, pid_t pid, const Module *module)
{
    for (guint i = 0; i < state->attached->len; i++) {
        Attached *attached = &g_array_index(state->attached, Attached, i);
        if (attached->target.pid == pid && attached->target.module == module)
            return attached;
    }
    return nullptr;
}

static void detach([[maybe_unused]] Recorder *recorder, void *data, const ProbeTarget *target)
{
    State *state = data;
    Attached *attached = find_attached(state, target->pid, target->module);
    if (attached) {
        uprobes_free(attached->uprobes);
        g_array_remove_index_fast(state->attached, attached - (Attached *)state->attached->data);
    }
}

static void process_ready(Recorder *recorder, void *data, Process *process)
{
    State *state = data;
    if (!find_attached(state, process->pid, address_space_runtime_module(process->space)))
        return;
    if (string_sites_are_bypassed(mono_runtime_binary(process->runtime)) &&
        !launch_option_is_set(process, LAUNCH_NO_MANAGED_ALLOCATOR))
        journal_notice(&recorder->journal,
                       "this Mono allocates most strings unseen; to learn where paths are built, "
                       "start it with MONO_GC_DEBUG=no-managed-allocator or under `record --`");
    else if (!recorder->command)
        g_hash_table_insert(state->unseen, process,
                            "[built before recording began, or by native code]");
}

static void record(Recorder *recorder, void *data, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    State *state = data;
    if (header->kind == PATH_STRING) {
        path_origins_add(state->origins, (const struct path_string_record *)header);
        return;
    }
    const char *unseen = g_hash_table_lookup(state->unseen, process);
    if (!unseen || recorder->bpf->bss->path_strings_lost)
        unseen = "[not seen being built]";
    path_accesses_add(state->accesses, process, (const struct path_access_record *)header, unseen);
}

static void process_ended([[maybe_unused]] Recorder *recorder, void *data, Process *process,
                          [[maybe_unused]] uint64_t time)
{
    State *state = data;
    path_accesses_settle(state->accesses, process, NEVER);
    g_hash_table_remove(state->unseen, process);
}

static void flush(Recorder *recorder, void *data, uint64_t now)
{
    State *state = data;
    g_autoptr(GList) processes = g_hash_table_get_values(recorder->processes);
    for (const GList *each = processes; each; each = each->next)
        path_accesses_settle(state->accesses, each->data, now - LONGEST_CALL);
    path_origins_flush(state->origins);
    if (recorder->bpf->bss->path_strings_lost)
        journal_notice(&recorder->journal, "strings were made faster than they could be read, so "
                                           "some places that built a path may be missing");
}

static void release(void *data)
{
    State *state = data;
    g_clear_pointer(&state->unseen, g_hash_table_unref);
    g_clear_pointer(&state->attached, g_array_unref);
    g_clear_pointer(&state->accesses, path_accesses_free);
    g_clear_pointer(&state->origins, path_origins_free);
    g_clear_pointer(&state->calls, path_calls_free);
}

SOURCE(path, .event = EVENT_PATH, .id = SOURCE_PATH, .state_size = sizeof(State),
       .prepare = prepare, .start = start, .attach = attach, .detach = detach,
       .process_ready = process_ready, .process_ended = process_ended, .record = record,
       .flush = flush, .release = release);
