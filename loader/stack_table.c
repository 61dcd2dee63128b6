#include "loader/stack_table.h"

#include "loader/clock.h"
#include "loader/stack_copies.h"
#include "loader/unwinder.h"
#include "symres/kernel_symbols.h"

#include <string.h>

/* The root of a stack that is not whole. */
static const char *const end_markers[STACK_ENDS] = {
    [STACK_TRUNCATED] = "[truncated]",
    [STACK_NO_RULE] = "[broken: no unwind information]",
    [STACK_UNSUPPORTED_RULE] = "[broken: unsupported unwind rule]",
    [STACK_UNREADABLE] = "[broken: stack unreadable]",
    [STACK_UNKNOWN_CODE] = "[broken: unknown code]",
    [STACK_CODE_FREED] = "[broken: code was freed]",
    [STACK_PROCESS_GONE] = "[broken: process had ended]",
    [STACK_BUSY] = "[broken: unwinder busy]",
    [STACK_BUFFER_FULL] = "[broken: buffer full]",
};

static const FrameKind frame_kinds[] = {
    [SYMBOL_UNKNOWN] = FRAME_MARKER,  [SYMBOL_MANAGED] = FRAME_MANAGED,
    [SYMBOL_WRAPPER] = FRAME_WRAPPER, [SYMBOL_TRAMPOLINE] = FRAME_TRAMPOLINE,
    [SYMBOL_NATIVE] = FRAME_NATIVE,
};

/* The keys and ids are hashes already, and so are stored as pointers. */
typedef struct {
    GHashTable *stacks; /* StackId by key */
    GHashTable *codes;  /* CompiledCode by id */
} Generation;

/* The stack last named for a thread, root first. The next one mostly starts the same way. */
typedef struct {
    uint32_t process;
    StackId root;
    size_t depth;
    struct {
        struct stack_frame frame;
        StackId stack;
    } steps[STACK_FRAME_LIMIT];
} RecentStack;

enum {
    RECENT_STACKS = 8
};

struct StackTable {
    Journal *journal;
    Programs *programs;
    Unwinder *unwinder;
    KernelSymbols *kernel_symbols;
    Generation current, previous;
    GHashTable *frames; /* for each place in the code, where its chain starts in `chains` */
    GArray *chains;     /* of FrameId: a function, those inlined into it, and 0 */
    StackCopies *copies;
    uint64_t keys_made;
    RecentStack *recent; /* RECENT_STACKS of them, by tid */
};

static Generation generation_new(void)
{
    return (Generation){
        g_hash_table_new(nullptr, nullptr),
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)compiled_code_free)};
}

static void generation_clear(Generation *generation)
{
    g_hash_table_unref(generation->stacks);
    g_hash_table_unref(generation->codes);
}

static CompiledCode *find_code(StackTable *table, uint64_t id)
{
    CompiledCode *code = g_hash_table_lookup(table->current.codes, GSIZE_TO_POINTER(id));
    return code ? code : g_hash_table_lookup(table->previous.codes, GSIZE_TO_POINTER(id));
}

const CompiledCode *stack_table_find_code(StackTable *table, uint64_t id)
{
    return find_code(table, id);
}

static bool is_code_known(uint64_t id, void *table)
{
    return g_hash_table_contains(((StackTable *)table)->current.codes, GSIZE_TO_POINTER(id));
}

static void add_code(Process *process, const struct name_record *record, void *data)
{
    StackTable *table = data;
    if (!process->space || is_code_known(record->id, table))
        return;
    g_autoptr(Memory) overlay = process_overlay(process, record);
    g_hash_table_insert(table->current.codes, GSIZE_TO_POINTER(record->id),
                        symbolizer_read_code(process->symbolizer, overlay, record->address));
}

StackTable *stack_table_new(Journal *journal, Programs *programs)
{
    StackTable *table = g_new(StackTable, 1);
    *table = (StackTable){
        .journal = journal,
        .programs = programs,
        .unwinder = unwinder_new(programs, (CodeListener){is_code_known, add_code, table}),
        .kernel_symbols = kernel_symbols_new(),
        .current = generation_new(),
        .previous = generation_new(),
        .recent = g_new0(RecentStack, RECENT_STACKS),
        .frames = g_hash_table_new(nullptr, nullptr),
        .chains = g_array_new(false, false, sizeof(FrameId)),
        .copies = stack_copies_new(programs->bpf->rodata->walk_slots),
    };
    return table;
}

void stack_table_free(StackTable *table)
{
    stack_copies_free(table->copies);
    g_free(table->recent);
    g_array_unref(table->chains);
    g_hash_table_unref(table->frames);
    generation_clear(&table->previous);
    generation_clear(&table->current);
    kernel_symbols_free(table->kernel_symbols);
    unwinder_free(table->unwinder);
    g_free(table);
}

static FrameId add_frame(Journal *journal, FrameKind kind, const Symbol *symbol)
{
    Frame frame = {
        .kind = symbol->name ? kind : FRAME_MARKER,
        .name = journal_string(journal, symbol->name ? symbol->name : "[unknown]"),
        .module = journal_string(journal, symbol->module),
        .class_name = journal_string(journal, symbol->class_name),
        .name_space = journal_string(journal, symbol->name_space),
        .file = journal_string(journal, symbol->file),
        .line = symbol->line,
        .il_offset = symbol->has_il_offset && !symbol->line ? symbol->il_offset + 1 : 0,
    };
    return profile_add_frame(journal->profile, &frame);
}

StackId stack_table_push(StackTable *table, StackId caller, const Symbol *symbol)
{
    return profile_add_stack(table->journal->profile, caller,
                             add_frame(table->journal, frame_kinds[symbol->kind], symbol));
}

/* Appends the chain of a frame of `process`, or of the kernel's if that is nullptr. */
static void name_frame(StackTable *table, Process *process, struct stack_frame frame, uint64_t time)
{
    Symbol symbols[SYMBOL_INLINE_LIMIT];
    size_t count = 1;
    CompiledCode *code = frame.code ? find_code(table, frame.code) : nullptr;
    if (!process)
        symbols[0] = (Symbol){.name = kernel_symbols_name(table->kernel_symbols, frame.pc)};
    else if (!process->space || (frame.code && !code))
        symbols[0] = (Symbol){};
    else
        count = symbolizer_resolve(process->symbolizer, process_memory(process, time), frame.pc,
                                   code, symbols);
    for (size_t i = 0; i < count; i++) {
        FrameId id = add_frame(table->journal,
                               process ? frame_kinds[symbols[i].kind] : FRAME_KERNEL, &symbols[i]);
        g_array_append_val(table->chains, id);
    }
    const FrameId end = 0;
    g_array_append_val(table->chains, end);
}

static StackId push_frame(StackTable *table, StackId stack, Process *process,
                          struct stack_frame frame, uint64_t time)
{
    void *place =
        GSIZE_TO_POINTER(hash_mix(hash_mix(process ? process->serial : 0, frame.code), frame.pc));
    void *start;
    if (!g_hash_table_lookup_extended(table->frames, place, nullptr, &start)) {
        start = GUINT_TO_POINTER(table->chains->len);
        name_frame(table, process, frame, time);
        g_hash_table_insert(table->frames, place, start);
    }
    for (const FrameId *id = &g_array_index(table->chains, FrameId, GPOINTER_TO_UINT(start)); *id;
         id++)
        stack = profile_add_stack(table->journal->profile, stack, *id);
    return stack;
}

static StackId end_marker(StackTable *table, enum stack_end end)
{
    return end_markers[end] ? journal_marker(table->journal, 0, end_markers[end]) : 0;
}

static StackId name_user_frames(StackTable *table, Process *process,
                                const struct stack_record *record)
{
    StackId stack = end_marker(table, record->end);
    RecentStack *recent = &table->recent[record->header.tid % RECENT_STACKS];
    size_t shared = recent->process == process->serial && recent->root == stack ? recent->depth : 0;
    recent->process = process->serial;
    recent->root = stack;
    recent->depth = record->frame_count;
    for (size_t depth = 0; depth < record->frame_count; depth++) {
        const struct stack_frame *frame = &record->frames[record->frame_count - 1 - depth];
        if (depth >= shared || memcmp(frame, &recent->steps[depth].frame, sizeof *frame) != 0) {
            shared = 0;
            recent->steps[depth].frame = *frame;
            recent->steps[depth].stack =
                push_frame(table, stack, process, *frame, record->header.time);
        }
        stack = recent->steps[depth].stack;
    }
    return stack;
}

static StackId name_stack(StackTable *table, Process *process, const struct stack_record *record)
{
    StackId stack = name_user_frames(table, process, record);
    for (size_t i = record->kernel_count; i-- > 0;)
        stack = push_frame(table, stack, nullptr,
                           (struct stack_frame){record->kernel[i] - (i > 0), 0}, 0);
    return stack ? stack : journal_marker(table->journal, 0, "[unknown]");
}

static void add_stack(StackTable *table, Process *process, const struct stack_record *record)
{
    void *key = GSIZE_TO_POINTER(record->key);
    if (g_hash_table_contains(table->current.stacks, key))
        return;
    if (record->end == STACK_DEFERRED)
        record = unwinder_walk(table->unwinder, process, record,
                               stack_copies_memory(table->copies, record));
    g_hash_table_insert(table->current.stacks, key,
                        GUINT_TO_POINTER(name_stack(table, process, record)));
}

void stack_table_add(StackTable *table, Process *process, const struct record_header *record)
{
    if (record->type == RECORD_STACK)
        add_stack(table, process, (const struct stack_record *)record);
    else if (record->type == RECORD_STACK_WINDOW)
        stack_copies_add(table->copies, (const struct stack_window_record *)record);
    else
        add_code(process, (const struct name_record *)record, table);
}

StackId stack_table_find(StackTable *table, uint64_t key)
{
    if (key < STACK_ENDS)
        return end_marker(table, key);
    StackId stack =
        GPOINTER_TO_UINT(g_hash_table_lookup(table->current.stacks, GSIZE_TO_POINTER(key)));
    if (stack)
        return stack;
    stack = GPOINTER_TO_UINT(g_hash_table_lookup(table->previous.stacks, GSIZE_TO_POINTER(key)));
    if (!stack)
        return journal_marker(table->journal, 0, "[broken: stack forgotten]");
    stack = profile_import_stack(table->journal->profile, table->journal->previous, stack);
    g_hash_table_insert(table->current.stacks, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(stack));
    return stack;
}

bool stack_table_has(const StackTable *table, uint64_t key)
{
    return key < STACK_ENDS ||
           g_hash_table_contains(table->current.stacks, GSIZE_TO_POINTER(key)) ||
           g_hash_table_contains(table->previous.stacks, GSIZE_TO_POINTER(key));
}

StackId stack_table_walk(StackTable *table, Process *process, const __u64 registers[CPU_REGISTERS],
                         Memory *stack, uint64_t *signal_context)
{
    g_autofree struct stack_record *start = g_new0(struct stack_record, 1);
    start->header.time = clock_now();
    start->retirements = table->programs->bpf->bss->retirements;
    start->registers.interrupted = true;
    memcpy(start->registers.values, registers, sizeof start->registers.values);
    const struct stack_record *walked = unwinder_walk(table->unwinder, process, start, stack);
    if (signal_context)
        *signal_context = unwinder_signal_context(table->unwinder);
    return name_stack(table, process, walked);
}

uint64_t stack_table_keep(StackTable *table, StackId stack)
{
    uint64_t key = hash_mix(0, ++table->keys_made);
    g_hash_table_insert(table->current.stacks, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(stack));
    return key;
}

void stack_table_forget_frames(StackTable *table)
{
    g_hash_table_remove_all(table->frames);
    g_array_set_size(table->chains, 0);
    for (size_t i = 0; i < RECENT_STACKS; i++)
        table->recent[i].depth = 0;
}

size_t stack_table_size(const StackTable *table)
{
    /* A CompiledCode with its names takes about as much as ten of the others. */
    return g_hash_table_size(table->current.stacks) +
           10 * (size_t)g_hash_table_size(table->current.codes) + g_hash_table_size(table->frames);
}

void stack_table_renew(StackTable *table)
{
    generation_clear(&table->previous);
    table->previous = table->current;
    table->current = generation_new();
    stack_table_forget_frames(table);
}

void stack_table_drop_previous_code(StackTable *table)
{
    g_hash_table_remove_all(table->previous.codes);
}
