/* Allocated bytes by class and stack. docs/allocations.md explains how they are estimated. */
#include "loader/sources/alloc_estimate.h"
#include "loader/sources/alloc_exact.h"
#include "loader/sources/launch_option.h"
#include "symres/mono/alloc/counters.h"

/* A ProbeTarget's probes: a gate or, with --exact-alloc, ones that are always in. */
typedef struct {
    ProbeTarget target;
    AllocGate *gate;
    Uprobes *each;
    Process *process; /* the one that now runs this runtime, if any; and its estimate */
    AllocEstimate *estimate;
    uint64_t stepped;
} Slot;

typedef struct {
    Slot slots[ALLOC_GATES];
    unsigned next_slot; /* goes round, since a probe that is being closed still uses its own */
    GHashTable *sites;  /* AllocSites, by Module */
    AllocGates gates;
    AllocTracer *tracer;
    AllocExact *exact;
} State;

#define FOR_EACH_SLOT(state)                                                                       \
    for (Slot *slot = (state)->slots; slot < (state)->slots + ALLOC_GATES; slot++)

#define LONGEST_TICK (30 * NS_PER_MS) /* and the longest time between two steps of an estimate */

static gboolean exact_option;

static const GOptionEntry options[] = {
    {"exact-alloc", 0, 0, G_OPTION_ARG_NONE, &exact_option,
     "Count every object that COMMAND allocates, at about 1 us each", nullptr},
    {},
};

static bool requested(void)
{
    return exact_option;
}

static bool prepare(Recorder *recorder, void *data, GError **error)
{
    State *state = data;
    if (exact_option && !recorder->command)
        return usage_fail(error, "--exact-alloc needs a command to launch: a running Mono "
                                 "allocates inline, where no probe can see it");
    struct mprof_bpf *bpf = recorder->bpf;
    bpf_program__set_autoload(bpf->progs.alloc_slow_path, !exact_option);
    bpf_program__set_autoload(bpf->progs.alloc_trace_hit, !exact_option);
    bpf_program__set_autoload(bpf->progs.alloc_each, exact_option);
    bpf_map__set_autocreate(bpf->maps.alloc_tallies, exact_option);
    state->sites = g_hash_table_new_full(nullptr, nullptr, (GDestroyNotify)module_unref,
                                         (GDestroyNotify)alloc_sites_free);
    if (exact_option) {
        launch_option_set(recorder, LAUNCH_NO_MANAGED_ALLOCATOR);
        state->exact = alloc_exact_new(recorder);
    } else {
        state->tracer = alloc_tracer_new(recorder);
    }
    return true;
}

static bool start(Recorder *recorder, void *data, GError **error)
{
    State *state = data;
    return state->exact || alloc_gates_open(&state->gates, recorder, error);
}

static void release(void *data)
{
    State *state = data;
    alloc_gates_close(&state->gates);
    g_clear_pointer(&state->exact, alloc_exact_free);
    g_clear_pointer(&state->tracer, alloc_tracer_free);
    g_clear_pointer(&state->sites, g_hash_table_unref);
}

static const AllocSites *find_sites(State *state, Module *module, GError **error)
{
    AllocSites *sites = g_hash_table_lookup(state->sites, module);
    const MonoBinary *binary = sites ? nullptr : module_binary(module, error);
    if (binary && (sites = (state->exact ? alloc_sites_find_each : alloc_sites_find)(
                       binary, module_probe_sites(module), error)))
        g_hash_table_insert(state->sites, module_ref(module), sites);
    return sites;
}

static Slot *find_slot(State *state, pid_t pid, const Module *module)
{
    FOR_EACH_SLOT(state)
    {
        if (slot->target.pid == pid && slot->target.module == module)
            return slot;
    }
    return nullptr;
}

static bool attach(Recorder *recorder, void *data, const ProbeTarget *target, GError **error)
{
    State *state = data;
    const AllocSites *sites = find_sites(state, target->module, error);
    if (!sites)
        return false;
    if (!find_slot(state, 0, nullptr))
        return loader_fail(error, "more than %d Mono processes are running", ALLOC_GATES);
    while (state->slots[++state->next_slot % ALLOC_GATES].target.pid)
        continue;
    unsigned index = state->next_slot % ALLOC_GATES;
    Slot slot = {.target = *target};
    if (state->exact)
        slot.each = alloc_exact_attach(state->exact, target, sites, error);
    else
        slot.gate = alloc_gate_new(recorder, target, sites, &state->gates, index, error);
    if (slot.each || slot.gate)
        state->slots[index] = slot;
    return slot.each || slot.gate;
}

static void step(Slot *slot, uint64_t now, bool must_count)
{
    AllocWindow window = alloc_gate_take_window(slot->gate, now);
    slot->stepped = now;
    if (slot->estimate)
        alloc_estimate_step(slot->estimate, window, must_count);
}

static void finish(Slot *slot, uint64_t time)
{
    if (!slot->estimate)
        return;
    alloc_gate_cut_period(slot->gate, time);
    step(slot, clock_now(), true);
    alloc_estimate_report(slot->estimate, true, time);
    g_clear_pointer(&slot->estimate, alloc_estimate_free);
    slot->process = nullptr;
}

static void detach([[maybe_unused]] Recorder *recorder, void *state, const ProbeTarget *target)
{
    Slot *slot = find_slot(state, target->pid, target->module);
    if (!slot)
        return;
    finish(slot, clock_now());
    g_clear_pointer(&slot->gate, alloc_gate_free);
    g_clear_pointer(&slot->each, uprobes_free);
    *slot = (Slot){};
}

/* The slot in which the process's allocations are being estimated, from now if not before. */
static Slot *claim_slot(Recorder *recorder, State *state, Process *process)
{
    const Module *module = process->space ? address_space_runtime_module(process->space) : nullptr;
    Slot *slot = module ? find_slot(state, process->pid, module) : nullptr;
    if (!slot || !slot->gate)
        return nullptr;
    if (slot->process != process) {
        finish(slot, clock_now());
        slot->process = process;
        slot->estimate = alloc_estimate_new(
            recorder, process, g_hash_table_lookup(state->sites, module), state->tracer);
    }
    return slot;
}

static void process_ready(Recorder *recorder, void *data, Process *process)
{
    State *state = data;
    Slot *slot = claim_slot(recorder, state, process);
    if (slot) {
        alloc_gate_locate(slot->gate, mono_runtime_bias(process->runtime));
        step(slot, clock_now(), true);
    }
    if (state->exact &&
        mono_binary_collector(mono_runtime_binary(process->runtime)) == MONO_COLLECTOR_SGEN &&
        !launch_option_is_set(process, LAUNCH_NO_MANAGED_ALLOCATOR))
        journal_notice(&recorder->journal,
                       "most allocations of process %d are missing: it was started without the "
                       "MONO_GC_DEBUG that --exact-alloc sets",
                       process->pid);
}

static void record(Recorder *recorder, void *data, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    State *state = data;
    const Slot *slot = state->exact ? nullptr : claim_slot(recorder, state, process);
    if (slot && header->kind == ALLOC_FLOOD) {
        alloc_gate_note_flood(slot->gate);
        recorder->ticks[SOURCE_ALLOC] = 0;
    } else if (slot) {
        alloc_estimate_add(slot->estimate, header);
    } else if (state->exact) {
        alloc_exact_add(state->exact, process, header);
    }
}

static uint64_t tick([[maybe_unused]] Recorder *recorder, void *data, uint64_t now)
{
    State *state = data;
    if (state->exact)
        return NEVER;
    alloc_tracer_expire(state->tracer, now);
    unsigned cycling = 0;
    FOR_EACH_SLOT(state)
    {
        cycling += slot->gate && alloc_gate_is_cycling(slot->gate);
    }
    uint64_t next = now + LONGEST_TICK;
    FOR_EACH_SLOT(state)
    {
        if (!slot->gate)
            continue;
        bool due = alloc_gate_due(slot->gate) <= now;
        if (due || now >= slot->stepped + LONGEST_TICK)
            step(slot, now, false);
        if (due)
            alloc_gate_advance(slot->gate, clock_now(), cycling,
                               slot->estimate ? alloc_estimate_thinning(slot->estimate) : 1);
        next = MIN(next, alloc_gate_due(slot->gate));
    }
    return next;
}

static void flush([[maybe_unused]] Recorder *recorder, void *data, uint64_t now)
{
    FOR_EACH_SLOT((State *)data)
    {
        if (slot->estimate) {
            step(slot, now, true);
            alloc_estimate_report(slot->estimate, false, now);
        }
    }
}

static void process_ended([[maybe_unused]] Recorder *recorder, void *data, Process *process,
                          uint64_t time)
{
    State *state = data;
    if (state->exact)
        alloc_exact_end_process(state->exact, process, time);
    FOR_EACH_SLOT(state)
    {
        if (slot->process == process)
            finish(slot, time);
    }
}

SOURCE(alloc, .event = EVENT_ALLOC, .id = SOURCE_ALLOC, .by_default = true,
       .state_size = sizeof(State), .options = options, .requested = requested, .prepare = prepare,
       .start = start, .attach = attach, .detach = detach, .process_ready = process_ready,
       .process_ended = process_ended, .record = record, .tick = tick, .flush = flush,
       .release = release);
