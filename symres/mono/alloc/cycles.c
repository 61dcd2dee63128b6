/*
 * A trace starts at a moment in time, not at a byte, so slow code is traced too often. That is why
 * traces never weigh anything: they only share out the bytes of a sample among its neighbours in
 * the same loop. A trace that runs from one loop into another would move bytes between them, so
 * only its longest part is kept.
 */
#include "symres/mono/alloc/cycles.h"

#include "bpf/shared.h"

enum {
    SIGNATURES = 1024,
    TRACES = 32,
    SHORTEST_TRACE = 16,
    /* In milliseconds. One trace says all about an exact cycle, and a little about another loop. */
    EXACT_FRESH = 200,
    IRREGULAR_FRESH = 30,
    STALE = 1500,
};

typedef struct {
    GArray *steps;
    GHashTable *keys; /* each stack, and each step_key with its stack and without */
    uint64_t time;
    bool exact;
} Trace;

struct AllocCycles {
    uint64_t signatures[SIGNATURES];
    Trace traces[TRACES]; /* a ring */
    unsigned next;
    GRand *random;
};

#define step_at(steps, i) (&g_array_index(steps, AllocStep, i))

AllocCycles *alloc_cycles_new(void)
{
    AllocCycles *cycles = g_new0(AllocCycles, 1);
    cycles->random = g_rand_new_with_seed(1);
    return cycles;
}

static void clear_trace(Trace *trace)
{
    g_clear_pointer(&trace->steps, g_array_unref);
    g_clear_pointer(&trace->keys, g_hash_table_unref);
}

void alloc_cycles_clear(AllocCycles *cycles)
{
    for (size_t i = 0; i < TRACES; i++)
        clear_trace(&cycles->traces[i]);
}

void alloc_cycles_free(AllocCycles *cycles)
{
    alloc_cycles_clear(cycles);
    g_rand_free(cycles->random);
    g_free(cycles);
}

bool alloc_cycles_recurs(AllocCycles *cycles, uint64_t signature)
{
    uint64_t *slot = &cycles->signatures[hash_mix(1, signature) % SIGNATURES];
    bool recurs = *slot == signature;
    *slot = signature;
    return recurs;
}

/* Cuts a trace wherever no stack is on both sides. */
static GArray *longest_part(const GArray *steps)
{
    guint start = 0, length = 0;
    for (guint i = 0, from = 0, reach = 0; i < steps->len; i++) {
        for (guint later = reach + 1; later < steps->len; later++)
            if (step_at(steps, later)->stack == step_at(steps, i)->stack)
                reach = later;
        if (i < reach)
            continue;
        if (i + 1 - from > length) {
            start = from;
            length = i + 1 - from;
        }
        from = reach = i + 1;
    }
    GArray *part = g_array_new(false, false, sizeof(AllocStep));
    return length ? g_array_append_vals(part, step_at(steps, start), length) : part;
}

/* The shortest period that is seen at least twice, or 0. */
static guint find_period(const GArray *steps)
{
    for (guint period = 1; period <= steps->len / 2; period++) {
        guint i = period;
        while (i < steps->len && step_at(steps, i)->stack == step_at(steps, i - period)->stack &&
               step_at(steps, i)->object.size == step_at(steps, i - period)->object.size)
            i++;
        if (i == steps->len)
            return period;
    }
    return 0;
}

static bool ends_as_it_begins(const GArray *steps)
{
    guint quarter = steps->len / 4;
    for (guint early = 0; early < quarter; early++)
        for (guint late = steps->len - quarter; late < steps->len; late++)
            if (step_at(steps, early)->stack == step_at(steps, late)->stack)
                return true;
    return false;
}

static void *step_key(AllocStep step)
{
    uint64_t name = hash_mix(1, GPOINTER_TO_SIZE(step.object.name));
    return GSIZE_TO_POINTER(hash_mix(hash_mix(name, step.object.size), step.stack));
}

AllocLoop alloc_cycles_add(AllocCycles *cycles, const GArray *whole, uint64_t time)
{
    g_autoptr(GArray) steps = longest_part(whole);
    if (steps->len < SHORTEST_TRACE)
        return ALLOC_NO_LOOP;
    guint period = find_period(steps);
    if (!period && !ends_as_it_begins(steps))
        return ALLOC_NO_LOOP;
    Trace *trace = &cycles->traces[cycles->next++ % TRACES];
    clear_trace(trace);
    if (period)
        g_array_set_size(steps, period);
    *trace = (Trace){g_array_ref(steps), g_hash_table_new(nullptr, nullptr), time, period};
    for (guint i = 0; i < steps->len; i++) {
        g_hash_table_add(trace->keys, GUINT_TO_POINTER(step_at(steps, i)->stack));
        g_hash_table_add(trace->keys, step_key(*step_at(steps, i)));
        g_hash_table_add(trace->keys, step_key((AllocStep){step_at(steps, i)->object, 0}));
    }
    return period ? ALLOC_EXACT_LOOP : ALLOC_IRREGULAR_LOOP;
}

static uint64_t milliseconds_apart(const Trace *trace, const AllocSample *sample)
{
    return (MAX(trace->time, sample->time) - MIN(trace->time, sample->time)) / 1000000;
}

/* The same stack may be part of another cycle a moment later, so the objects must agree too. */
static bool shows(const Trace *trace, const AllocSample *sample)
{
    if (!sample->parts)
        return g_hash_table_contains(trace->keys,
                                     step_key((AllocStep){sample->object, sample->stack}));
    if (!g_hash_table_contains(trace->keys, GUINT_TO_POINTER(sample->stack)))
        return false;
    for (guint i = 0; trace->exact && i < sample->parts->len; i++) {
        AllocStep anywhere = {g_array_index(sample->parts, AllocPart, i).first, 0};
        if (!g_hash_table_contains(trace->keys, step_key(anywhere)))
            return false;
    }
    return true;
}

bool alloc_cycles_explain(const AllocCycles *cycles, const AllocSample *sample)
{
    for (const Trace *trace = cycles->traces; trace < cycles->traces + TRACES; trace++)
        if (trace->steps &&
            milliseconds_apart(trace, sample) < (trace->exact ? EXACT_FRESH : IRREGULAR_FRESH) &&
            shows(trace, sample))
            return true;
    return false;
}

static uint64_t bytes_of_kind(const AllocStep *step, const AllocObject *kind)
{
    return !kind || alloc_same_kind(step->object, *kind) ? step->object.size : 0;
}

static const AllocStep *pick_step(const Trace *trace, const AllocObject *kind, double fraction)
{
    double bytes = 0;
    for (guint i = 0; i < trace->steps->len; i++)
        bytes += bytes_of_kind(step_at(trace->steps, i), kind);
    double left = fraction * bytes;
    for (guint i = 0; i < trace->steps->len; i++)
        if ((left -= bytes_of_kind(step_at(trace->steps, i), kind)) < 0)
            return step_at(trace->steps, i);
    return nullptr;
}

const AllocStep *alloc_cycles_pick(AllocCycles *cycles, const AllocSample *sample,
                                   const AllocObject *kind)
{
    double fraction = g_rand_double(cycles->random);
    const AllocStep *picked = nullptr;
    uint64_t least = STALE;
    for (unsigned age = 1; age <= TRACES; age++) {
        const Trace *trace = &cycles->traces[(cycles->next - age) % TRACES];
        if (!trace->steps || milliseconds_apart(trace, sample) >= least || !shows(trace, sample))
            continue;
        const AllocStep *step = pick_step(trace, kind, fraction);
        if (step) {
            /* Outside an exact cycle, a free list's samples are as good as a trace, and more. */
            picked = trace->exact || sample->parts ? step : nullptr;
            least = milliseconds_apart(trace, sample);
        }
    }
    return picked;
}
