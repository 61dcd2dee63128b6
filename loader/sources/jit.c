/*
 * Time and code size for each compiled method. Compiles nest, since one may run a class
 * constructor or need a wrapper, and Mono may say up to three times that one is done.
 */
#include "loader/source.h"
#include "symres/mono/event_counters.h"

enum {
    DEEPEST_NESTING = 256, /* beyond it, the oldest compile must have lost its end */
    RECENT_COMPILES = 2000,
};

typedef struct {
    uint64_t method, start, nested;
} Compile;

typedef struct {
    GHashTable *compiles; /* by tid, a GArray of those under way, outermost first */
    Sample recent;        /* the sum of the compiles seen lately, to size those that a flood hid */
} State;

static const SourceProbe probes[] = {
    {"jit_step", PROBE_JIT_BEGIN, .tag = JIT_BEGIN},
    {"jit_step", PROBE_JIT_DONE, .tag = JIT_DONE},
    {"jit_step", PROBE_JIT_FAILED, .tag = JIT_FAILED},
    {},
};

static bool prepare([[maybe_unused]] Recorder *recorder, void *state,
                    [[maybe_unused]] GError **error)
{
    ((State *)state)->compiles =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    return true;
}

static void begin(State *state, const struct event_record *step)
{
    void *tid = GUINT_TO_POINTER(step->header.tid);
    GArray *compiles = g_hash_table_lookup(state->compiles, tid);
    if (!compiles) {
        compiles = g_array_new(false, false, sizeof(Compile));
        g_hash_table_insert(state->compiles, tid, compiles);
    }
    if (compiles->len == DEEPEST_NESTING)
        g_array_remove_index(compiles, 0);
    Compile compile = {.method = step->subject, .start = step->header.time};
    g_array_append_val(compiles, compile);
}

static void add_sample(Recorder *recorder, State *state, Process *process,
                       const struct event_record *step, const Compile *compile, uint32_t flags)
{
    const CompiledCode *code = stack_table_find_code(recorder->stacks, step->stack);
    Symbol symbol = code ? compiled_code_symbol(code) : (Symbol){};
    Sample sample = process_sample(process, &step->header);
    sample.time = journal_time(&recorder->journal, compile->start);
    sample.value = step->header.time - compile->start - compile->nested;
    sample.extra = code ? code->info.code_size : 0;
    sample.flags = flags;
    sample.stack = stack_table_push(recorder->stacks, 0, &symbol);
    recorder_add_own_sample(recorder, EVENT_JIT, &sample);
    Sample *recent = &state->recent;
    if (++recent->count == RECENT_COMPILES)
        *recent = (Sample){
            .count = recent->count / 2, .value = recent->value / 2, .extra = recent->extra / 2};
    recent->value += sample.value;
    recent->extra += sample.extra;
}

static void add_unseen(Recorder *recorder, void *state, Process *process, uint64_t time)
{
    const Sample *recent = &((State *)state)->recent;
    uint64_t unseen = pacer_take_unseen(process->pacers[SOURCE_JIT]);
    if (!unseen || !recent->count)
        return;
    Sample sample =
        process_sample(process, &(struct record_header){.time = time, .tid = process->pid});
    sample.count = unseen;
    sample.value = unseen * recent->value / recent->count;
    sample.extra = unseen * recent->extra / recent->count;
    sample.flags = SAMPLE_ESTIMATED;
    sample.stack = journal_marker(&recorder->journal, 0, "[methods not sampled]");
    recorder_add_own_sample(recorder, EVENT_JIT, &sample);
}

static void flush(Recorder *recorder, void *state, uint64_t now)
{
    GHashTableIter each;
    void *process;
    for (g_hash_table_iter_init(&each, recorder->processes);
         g_hash_table_iter_next(&each, nullptr, &process);)
        add_unseen(recorder, state, process, now);
}

static void end(Recorder *recorder, State *state, Process *process, const struct event_record *step)
{
    void *tid = GUINT_TO_POINTER(step->header.tid);
    GArray *compiles = g_hash_table_lookup(state->compiles, tid);
    guint depth = compiles ? compiles->len : 0;
    while (depth && g_array_index(compiles, Compile, depth - 1).method != step->subject)
        depth--;
    if (!depth--)
        return;
    const Compile *compile = &g_array_index(compiles, Compile, depth);
    Pacer *pacer = process->pacers[SOURCE_JIT];
    if (pacer_covers(pacer, compile->start)) {
        bool in_flood = pacer_count(pacer, step->header.time) > 1;
        if (step->header.kind == JIT_DONE)
            add_sample(recorder, state, process, step, compile, in_flood ? SAMPLE_ESTIMATED : 0);
    }
    if (depth) {
        g_array_index(compiles, Compile, depth - 1).nested += step->header.time - compile->start;
        g_array_set_size(compiles, depth);
    } else {
        g_hash_table_remove(state->compiles, tid);
    }
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    if (header->kind == JIT_BEGIN)
        begin(state, (const struct event_record *)header);
    else
        end(recorder, state, process, (const struct event_record *)header);
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->compiles, g_hash_table_unref);
}

SOURCE(jit, .event = EVENT_JIT, .id = SOURCE_JIT, .by_default = true, .state_size = sizeof(State),
       .probes = probes, .counter = mono_compile_counter, .budget = {8000, .windows = true},
       .flush = flush, .process_ended = add_unseen, .prepare = prepare, .record = record,
       .release = release);
