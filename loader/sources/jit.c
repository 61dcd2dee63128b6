/*
 * Time and code size for each compiled method. Compiles nest, since one may run a class
 * constructor or need a wrapper, and Mono may say up to three times that one is done.
 */
#include "loader/source.h"

enum {
    DEEPEST_NESTING = 256, /* beyond it, the oldest compile must have lost its end */
};

typedef struct {
    uint64_t method, start, nested;
} Compile;

typedef struct {
    GHashTable *compiles; /* by tid, a GArray of those under way, outermost first */
} State;

static const SourceProbe probes[] = {
    {PROBE_JIT_BEGIN, "jit_step", JIT_BEGIN},
    {PROBE_JIT_DONE, "jit_step", JIT_DONE},
    {PROBE_JIT_FAILED, "jit_step", JIT_FAILED},
    {0},
};

static bool prepare(G_GNUC_UNUSED Recorder *recorder, void *state, G_GNUC_UNUSED GError **error)
{
    ((State *)state)->compiles =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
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

static void add_sample(Recorder *recorder, Process *process, const struct event_record *step,
                       const Compile *compile)
{
    const CompiledCode *code = stack_table_find_code(recorder->stacks, step->stack);
    Symbol symbol = code ? compiled_code_symbol(code) : (Symbol){0};
    Sample sample = process_sample(process, &step->header);
    sample.time = journal_time(&recorder->journal, compile->start);
    sample.value = step->header.time - compile->start - compile->nested;
    sample.extra = code ? code->info.code_size : 0;
    sample.stack = stack_table_push(recorder->stacks, 0, &symbol);
    recorder_add_own_sample(recorder, SOURCE_JIT, EVENT_JIT, &sample);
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
    if (step->header.kind == JIT_DONE)
        add_sample(recorder, process, step, compile);
    if (depth) {
        g_array_index(compiles, Compile, depth - 1).nested += step->header.time - compile->start;
        g_array_set_size(compiles, depth);
    } else {
        g_hash_table_remove(state->compiles, tid);
    }
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, G_GNUC_UNUSED size_t size)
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
       .probes = probes, .prepare = prepare, .record = record, .release = release);
