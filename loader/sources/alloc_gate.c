/*
 * A probe costs its trap whether or not the program wants the hit, so the only way to spend less
 * is to take it out. Probes that would cost more than their budget are put in for a short window
 * in each period. Periods are random, so that they keep step with nothing in the target.
 *
 * The other probes stay in for as long as each is cheap by itself: that for large objects because a
 * single array may outweigh everything else, and those for medium ones because putting a probe in
 * and taking it out has a cost too.
 */
#include "loader/sources/alloc_gate.h"

#include <errno.h>
#include <sys/mman.h>

#define GATES_SIZE (ALLOC_GATES * sizeof(struct alloc_gate))
#define PERIOD (20 * NS_PER_MS)
/* A recording this long has samples enough, so a longer one takes fewer each second. */
#define AMPLE_LENGTH (8 * NS_PER_SECOND)

/* Shares of one CPU. */
#define STACK_BUDGET 0.003
static const double budgets_to_stay[ALLOC_GROUPS] = {[ALLOC_MEDIUM] = 0.001, [ALLOC_LARGE] = 0.005};

enum {
    SMOOTHING = 8, /* periods over which costs are averaged */
    FEWEST_SAMPLES = 4,
    MOST_SAMPLES = 40, /* in a period */
    SHORTEST_INTERVAL = 1024,
    SHORTEST_EACH_INTERVAL = 128, /* where each object is a hit, a window sees few bytes */
    FIRST_SAMPLE_NS = 4000,
    BOEHM_SAMPLES = 2, /* times as many: with no buffers to walk, classes rest on samples alone */
};

typedef struct {
    double budget;     /* as if hits came in a row: see ALLOC_COLD_HITS */
    double least_duty; /* whatever it costs */
    double seeing;     /* the part of the time in which a probe traps that is window */
    uint64_t shortest;
    double most_thinning;
} Pace;

/* A window much under 0.4 ms would see little but our own opening and closing of it. */
static const Pace link_pace = {0.002, 0.02, 1, 0, 4};

/* A perf uprobe goes on trapping for up to 100 ms after its close, so there a window may as well
 * be long, and must be rare. */
static const Pace perf_pace = {0.005, 0.04, 1.0 / 6, 15 * NS_PER_MS, 1};

struct AllocGate {
    volatile struct alloc_gate *shared;
    const AllocSites *sites;
    const Pace *pace;
    uint64_t hit_ns;
    Uprobes *probes[ALLOC_GROUPS];
    bool stays[ALLOC_GROUPS]; /* attached between windows too */
    bool flooded;             /* since the last period began, so that `cost` is out of date */

    /* Averages: the share of its time that a group costs while attached, and so on. */
    double cost[ALLOC_GROUPS], bytes_per_ns, sample_ns;

    uint64_t born, planned, opened, closes, due;
    uint64_t taken_to, stall_taken;
    double scale;
};

bool alloc_gates_open(AllocGates *gates, Recorder *recorder, GError **error)
{
    void *shared = mmap(nullptr, GATES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(recorder->bpf->maps.alloc_gates), 0);
    if (shared == MAP_FAILED)
        return loader_fail(error, "cannot map the allocation gates: %s", g_strerror(errno));
    *gates = (AllocGates){shared, alloc_hit_cost(recorder, 0)};
    return true;
}

void alloc_gates_close(AllocGates *gates)
{
    if (gates->shared)
        munmap(gates->shared, GATES_SIZE);
    g_clear_pointer(&gates->decoy.probe, uprobes_free);
}

AllocGate *alloc_gate_new(Recorder *recorder, const ProbeTarget *target, const AllocSites *sites,
                          const AllocGates *gates, unsigned slot, GError **error)
{
    uint64_t now = clock_now();
    AllocGate *gate = g_new(AllocGate, 1);
    *gate = (AllocGate){.shared = &gates->shared[slot],
                        .sites = sites,
                        .pace = recorder->programs->uprobe_multi ? &link_pace : &perf_pace,
                        .hit_ns = gates->decoy.hit_ns,
                        .stays = {true, true, true},
                        .born = now,
                        .planned = recorder->planned,
                        .opened = now,
                        .closes = NEVER,
                        .due = now + PERIOD / 2,
                        .taken_to = now,
                        .sample_ns = FIRST_SAMPLE_NS,
                        .scale = 1};
    *gate->shared = (struct alloc_gate){.open_until = ALLOC_ALWAYS, .interval = SHORTEST_INTERVAL};
    gate->shared->large_interval = ALLOC_BLOCK;
    gate->shared->least_shared = sites->least_shared;
    for (size_t i = 0; i < ALLOC_STRATA; i++)
        gate->shared->turns[i] = g_random_int_range(0, ALLOC_TURN);
    for (int group = 0; group < ALLOC_GROUPS; group++)
        gate->probes[group] = uprobes_new(recorder->prober, target->pid, target->module,
                                          recorder->bpf->progs.alloc_slow_path);
    bool placed = true;
    for (guint i = 0; placed && i < sites->sites->len; i++) {
        const AllocSite *site = &g_array_index(sites->sites, AllocSite, i);
        union alloc_tag tag = {{site->role, site->lists, slot, site->return_offset}};
        placed = uprobes_add(gate->probes[alloc_role_group(site->role)], &site->probe, 1, tag.bits,
                             error);
    }
    for (int group = 0; placed && group < ALLOC_GROUPS; group++)
        placed = uprobes_attach(gate->probes[group], error);
    if (!placed)
        g_clear_pointer(&gate, alloc_gate_free);
    return gate;
}

void alloc_gate_free(AllocGate *gate)
{
    gate->shared->open_until = 0;
    for (int group = 0; group < ALLOC_GROUPS; group++)
        uprobes_free(gate->probes[group]);
    g_free(gate);
}

void alloc_gate_locate(AllocGate *gate, uint64_t bias)
{
    for (int i = 0; i < ALLOC_CALLERS; i++) {
        const struct alloc_caller *caller = &gate->sites->callers[i];
        gate->shared->callers[i] = (struct alloc_caller){caller->start + bias, caller->end + bias,
                                                         caller->vtable_argument};
    }
}

static double take(volatile __u64 *counter)
{
    return __atomic_exchange_n(counter, 0, __ATOMIC_RELAXED);
}

AllocWindow alloc_gate_take_window(AllocGate *gate, uint64_t now)
{
    uint64_t from = MAX(gate->taken_to, gate->opened), to = MIN(now, gate->closes);
    uint64_t stall = gate->shared->open_hits * gate->hit_ns + gate->shared->open_sampling_ns;
    AllocWindow window = {to > from ? to - from : 0, stall - gate->stall_taken, gate->scale,
                          take(&gate->shared->full_nurseries)};
    gate->taken_to = now;
    gate->stall_taken = stall;
    return window;
}

void alloc_gate_cut_period(AllocGate *gate, uint64_t time)
{
    if (gate->scale > 1 && time > gate->opened)
        gate->scale = (double)(time - gate->opened) / MAX(gate->closes - gate->opened, 1);
}

void alloc_gate_note_flood(AllocGate *gate)
{
    if (alloc_gate_is_cycling(gate))
        return;
    gate->flooded = true;
    gate->due = 0;
}

uint64_t alloc_gate_due(const AllocGate *gate)
{
    return gate->due;
}

bool alloc_gate_is_cycling(const AllocGate *gate)
{
    return !gate->stays[ALLOC_SMALL];
}

/* Long periods are few, so each counts for more. */
static void smooth(double *average, double value, uint64_t period)
{
    *average += (value - *average) * MIN((double)period / (SMOOTHING * PERIOD), 1);
}

static void measure(AllocGate *gate, uint64_t now)
{
    uint64_t period = MAX(now - gate->opened, 1);
    uint64_t length = MAX(MIN(now, gate->closes) - gate->opened, 1);
    for (int group = 0; group < ALLOC_GROUPS; group++) {
        double spent = take(&gate->shared->hits[group]) * gate->hit_ns;
        double cost = spent / (gate->stays[group] ? period : length);
        smooth(&gate->cost[group], cost, period);
        /* A whole period is evidence enough of a flood. */
        if (gate->stays[group])
            gate->cost[group] = MAX(gate->cost[group], cost / 2);
    }
    smooth(&gate->bytes_per_ns, take(&gate->shared->bytes) / length, period);
    gate->shared->open_hits = gate->shared->open_sampling_ns = gate->stall_taken = 0;
    double samples = take(&gate->shared->samples), spent = take(&gate->shared->sampling_ns);
    /* A thread that is preempted in its probe makes a sample seem to cost milliseconds. */
    if (samples > 0)
        smooth(&gate->sample_ns, MIN(spent / samples, 3 * gate->sample_ns), period);
}

/* A hit on a large object shows no others, as a buffer does, so those keep their own budget. */
static double window_budget(const AllocGate *gate, double cost)
{
    double large = gate->stays[ALLOC_LARGE] ? 0 : gate->cost[ALLOC_LARGE] / cost;
    return (1 - large) * gate->pace->budget + large * budgets_to_stay[ALLOC_LARGE];
}

/* Gives the share of the time that is to be window. */
static double choose_duty(AllocGate *gate)
{
    const Pace *pace = gate->pace;
    /* A flood may have only just begun, and with perf uprobes a window too soon costs dearly. */
    bool assume_worst = gate->flooded || (pace == &perf_pace && !alloc_gate_is_cycling(gate));
    double cost = 0;
    for (int group = 0; group < ALLOC_GROUPS; group++) {
        double budget = budgets_to_stay[group] / (gate->stays[group] ? 1 : 2);
        gate->stays[group] = gate->cost[group] < budget;
        cost += gate->stays[group] ? 0 : gate->cost[group];
    }
    /* Windows have a cost of their own, which a small saving would not pay for. */
    if (cost >= pace->budget * 1.5)
        return MAX(assume_worst ? 0 : window_budget(gate, cost) / cost, pace->least_duty) *
               pace->seeing;
    for (int group = 0; group < ALLOC_GROUPS; group++)
        gate->stays[group] = true;
    return 1;
}

static double need_for_samples(const AllocGate *gate)
{
    return gate->sites->collector == MONO_COLLECTOR_BOEHM ? BOEHM_SAMPLES : 1;
}

static void choose_interval(AllocGate *gate, double period, double duty, double thinning)
{
    double samples = CLAMP(STACK_BUDGET * PERIOD / gate->sample_ns, FEWEST_SAMPLES, MOST_SAMPLES) *
                     MAX(period / PERIOD, 1);
    samples *= need_for_samples(gate);
    double bytes = gate->bytes_per_ns * period * thinning / samples;
    double shortest =
        alloc_sites_see_each(gate->sites) ? SHORTEST_EACH_INTERVAL : SHORTEST_INTERVAL;
    gate->shared->interval = MAX(bytes * duty, shortest);
    gate->shared->large_interval = gate->stays[ALLOC_LARGE] ? MAX(bytes, ALLOC_BLOCK) : 0;
}

static void begin_period(AllocGate *gate)
{
    /* One that fails has lost its process. */
    for (int group = 0; group < ALLOC_GROUPS; group++)
        uprobes_attach(gate->probes[group], nullptr);
    gate->opened = clock_now();
}

static uint64_t at_random(double mean)
{
    return mean * g_random_double_range(0.5, 1.5);
}

static void stay_open(AllocGate *gate, double thinning)
{
    choose_interval(gate, PERIOD, 1, thinning);
    gate->closes = gate->shared->open_until = ALLOC_ALWAYS;
    begin_period(gate);
    gate->due = gate->opened + at_random(PERIOD);
    gate->scale = 1;
}

static void open_window(AllocGate *gate, double period, double duty, double thinning)
{
    choose_interval(gate, period, duty / thinning, thinning);
    gate->shared->open_until = 0;
    /* Those lists were used up, or got, unseen. */
    for (size_t i = 0; i < ALLOC_FILLING; i++)
        gate->shared->filling[i].cursor = gate->shared->unlisted[i] = 0;
    begin_period(gate);
    uint64_t length = period * duty;
    gate->closes = gate->shared->open_until = gate->opened + length;
    gate->due = gate->closes + at_random(period * thinning - length);
    gate->scale = (double)(gate->due - gate->opened) / length;
    for (int group = 0; group < ALLOC_GROUPS; group++)
        if (!gate->stays[group])
            uprobes_detach_at(gate->probes[group], gate->closes);
}

void alloc_gate_advance(AllocGate *gate, uint64_t now, unsigned cycling, double thinning)
{
    measure(gate, now);
    double duty = choose_duty(gate);
    gate->flooded = false;
    double length = MAX(now - gate->born, gate->planned);
    thinning = MAX(thinning, length / (AMPLE_LENGTH * need_for_samples(gate)));
    thinning = CLAMP(thinning, 1, gate->pace->most_thinning);
    if (duty < 1)
        open_window(gate, MAX(PERIOD * MAX(cycling, 1), gate->pace->shortest / duty), duty,
                    thinning);
    else
        stay_open(gate, thinning);
}
