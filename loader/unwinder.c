#include "loader/unwinder.h"

#include "bpf/unwind.h"
#include "symres/eh_frame.h"
#include "symres/x86/fault_handler.h"

#include <errno.h>
#include <string.h>

/* Enough for a stack of the greatest depth that is all new, among dozens of domains. */
#define STEP_LIMIT (64 * SEARCH_STEP_LIMIT)

struct Unwinder {
    struct walk walk; /* first, so that the host calls can find the rest */
    Programs *programs;
    CodeListener listener;
    Process *process;
    Memory *memory, *stack;
    struct cfa_machine aot_cfa;
    uint64_t signal_context;
    /* Not BPF's: a hit there means that the code's record is in the ring, not that it was read. */
    struct rule_cache_entry cache[RULE_CACHE_SLOTS];
};

static const struct unwind_rule frame_pointer_rule = {
    .kind = UNWIND_REGISTER, .cfa_register = REG_FP, .cfa_offset = 16, .saved_fp = -16};

static bool find_aot_rule(Unwinder *unwinder, AotImage *image, uint64_t address,
                          struct unwind_rule *rule, uint64_t *end)
{
    AotCode code;
    bool found = aot_image_find(image, address, &code);
    *end = code.end;
    if (!found)
        return false;
    struct cfa_machine *cfa = &unwinder->aot_cfa;
    cfa->size = code.unwind_size;
    if (code.unwind_size)
        memcpy(cfa->ops, code.unwind_ops, MIN(code.unwind_size, sizeof cfa->ops));
    cfa->offset = address - code.start;
    cfa->epilog = code.end - code.start - code.epilog_size;
    cfa_run(cfa);
    *rule = cfa->rule;
    if (cfa->position > cfa->offset)
        *end = MIN(*end, code.start + cfa->position);
    return true;
}

static struct unwind_rule file_rule(Unwinder *unwinder, Module *module, uint64_t address,
                                    uint64_t *end)
{
    struct unwind_rule rule;
    uint64_t aot_end = UINT64_MAX;
    AotImage *image = module_aot_image(module);
    if (image && find_aot_rule(unwinder, image, address, &rule, &aot_end)) {
        *end = aot_end;
        return rule;
    }
    ElfFile *file = module_file(module);
    rule = eh_frame_rule(file, address, end);
    if (module_is_runtime(module) && x86_may_handle_faults(file, address, rule)) {
        g_autoptr(GArray) raisers =
            probe_sites_raising_functions(module_probe_sites(module), "exception_throw");
        rule.kind = x86_fault_handler_kind(file, address, raisers);
    }
    *end = MIN(*end, aot_end);
    return rule;
}

/* The rule at `pc`, and where it ends. False if nothing can be said, for now at least. */
static bool find_rule(Unwinder *unwinder, uint64_t pc, struct unwind_rule *rule, uint64_t *end)
{
    const Process *process = unwinder->process;
    const CodeRegion *region = address_space_find(process->space, pc);
    if (!region)
        return false;
    *end = region->end;
    *rule = (struct unwind_rule){.kind = process->runtime ? UNWIND_COMPILED : UNWIND_NONE};
    if (region->module) {
        uint64_t file_end;
        *rule = file_rule(unwinder, region->module, pc - region->bias, &file_end);
        *end = MIN(file_end, region->end - region->bias) + region->bias;
    }
    if (rule->kind != UNWIND_NONE || process->runtime)
        return true;
    /* Another runtime, or a Mono that we cannot read; or else one that is still starting. */
    *rule = frame_pointer_rule;
    return process->runtime_settled || !address_space_runtime_module(process->space);
}

/* Fills rows from `from` to the end of its block. False if they do not get past `pc`. */
static bool fill_block(Unwinder *unwinder, uint64_t from, uint64_t pc, struct rule_block *block)
{
    uint64_t base = pc - pc % RULE_BLOCK_BYTES, end;
    memset(block->rows, 0, sizeof block->rows);
    for (size_t row = 0; row < RULE_BLOCK_ROWS && from < base + RULE_BLOCK_BYTES; row++) {
        if (!find_rule(unwinder, from, &block->rows[row].rule, &end) || end <= from)
            break;
        block->rows[row].from = from - base;
        from = MIN(end, base + RULE_BLOCK_BYTES);
        block->rows[row].to = from - base;
    }
    return from > pc;
}

static const struct rule_row *find_row(const struct rule_block *block, uint64_t pc)
{
    for (size_t row = 0; row < RULE_BLOCK_ROWS; row++)
        if (pc % RULE_BLOCK_BYTES >= block->rows[row].from &&
            pc % RULE_BLOCK_BYTES < block->rows[row].to)
            return &block->rows[row];
    return nullptr;
}

/* Looks in the block that BPF looks in, and fills that if need be. */
WALK_HELPER bool host_find_rule(struct walk *walk)
{
    Unwinder *unwinder = (Unwinder *)walk;
    uint64_t pc = walk->pc, key = rule_block_key(walk->salt, pc);
    struct rule_block *shared = &unwinder->programs->rule_blocks[key % RULE_BLOCK_SLOTS];
    if (shared->key != key || !find_row(shared, pc)) {
        struct rule_block block;
        if (!fill_block(unwinder, pc - pc % RULE_BLOCK_BYTES, pc, &block) &&
            !fill_block(unwinder, pc, pc, &block))
            return false;
        __atomic_store_n(&shared->key, 0, __ATOMIC_SEQ_CST);
        memcpy(shared->rows, block.rows, sizeof block.rows);
        __atomic_store_n(&shared->key, key, __ATOMIC_RELEASE);
    }
    walk->found.rule = find_row(shared, pc)->rule;
    return true;
}

WALK_HELPER int host_read(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    if (memory_read(((Unwinder *)walk)->memory, address, buffer, size))
        return 0;
    memset(buffer, 0, size);
    return -EFAULT;
}

WALK_HELPER __u32 host_read_string(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    g_autofree char *text = memory_read_string(((Unwinder *)walk)->memory, address, size - 1);
    return text ? g_strlcpy(buffer, text, size) + 1 : 0;
}

WALK_HELPER bool host_read_window(struct walk *walk, __u64 address)
{
    return memory_read(((Unwinder *)walk)->stack, address, walk->window, sizeof walk->window);
}

WALK_HELPER struct rule_cache_entry *host_cache_entry(struct walk *walk, __u32 slot)
{
    return &((Unwinder *)walk)->cache[slot];
}

WALK_HELPER bool host_name_is_new(struct walk *walk)
{
    const CodeListener *listener = &((Unwinder *)walk)->listener;
    return !listener->is_known(walk->name.id, listener->data);
}

WALK_HELPER bool host_announce_name(struct walk *walk)
{
    Unwinder *unwinder = (Unwinder *)walk;
    unwinder->listener.announce(unwinder->process, &walk->name, unwinder->listener.data);
    return true;
}

Unwinder *unwinder_new(Programs *programs, CodeListener listener)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->programs = programs;
    unwinder->listener = listener;
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    g_free(unwinder);
}

/* Whether what lay at this frame's address when the stack was copied may have been replaced. */
static bool may_be_stale(const Unwinder *unwinder)
{
    const struct walk *walk = &unwinder->walk;
    return walk->found.mortal &&
           walk->stack.retirements !=
               __atomic_load_n(&unwinder->programs->bpf->bss->retirements, __ATOMIC_ACQUIRE);
}

/* The JIT table can be searched while it changes, but not through pages of different ages. */
static int retry_frame(Unwinder *unwinder)
{
    Memory *cached = unwinder->memory;
    unwinder->memory = address_space_memory(unwinder->process->space);
    unwinder->walk.stack.end = STACK_TRUNCATED;
    int step = unwind_frame(&unwinder->walk);
    unwinder->memory = cached;
    return step;
}

/* Its JIT table goes with it. */
static bool has_gone(const Process *process)
{
    uint64_t domains;
    return process->runtime &&
           !memory_read(address_space_memory(process->space),
                        process->unwind_runtime.globals.domains, &domains, sizeof domains);
}

/* Whether the last frame is compiled code whose runtime has been taken down since `time`. */
static bool is_ending(const Unwinder *unwinder, uint64_t time)
{
    return unwinder->walk.code &&
           (unwinder->programs->bpf->bss->shutdown_at > time || has_gone(unwinder->process));
}

/* One that is in no table is named from its bytes, which go with the process. */
static void drop_innermost_stub(struct stack_record *stack, const Process *process)
{
    if (!stack->frame_count || stack->frames[0].code)
        return;
    const CodeRegion *region = address_space_find(process->space, stack->frames[0].pc);
    if (process->runtime && (!region || !region->module))
        memmove(stack->frames, stack->frames + 1, --stack->frame_count * sizeof *stack->frames);
}

static void begin_walk(Unwinder *unwinder, Process *process, const struct stack_record *start)
{
    struct walk *walk = &unwinder->walk;
    const struct mprof_bpf *bpf = unwinder->programs->bpf;
    memcpy(&walk->stack, start,
           offsetof(struct stack_record, frames) + start->frame_count * sizeof *start->frames);
    walk->salt = process_salt(process->serial, bpf->bss->epoch);
    walk->unloads = bpf->bss->unloads;
    walk->has_runtime = process->runtime != nullptr;
    walk->runtime = process->unwind_runtime;
    walk->window_address = 0;
    walk->search.steps_left = STEP_LIMIT;
    unwinder->process = process;
    unwinder->signal_context = 0;
}

const struct stack_record *unwinder_walk(Unwinder *unwinder, Process *process,
                                         const struct stack_record *start, Memory *stack)
{
    struct walk *walk = &unwinder->walk;
    begin_walk(unwinder, process, start);
    walk->stack.end = STACK_PROCESS_GONE;
    if (!process->space)
        return &walk->stack;
    unwinder->memory = process_memory(process, start->header.time);
    unwinder->stack = stack;

    /* BPF lacks this rule even if our own cache has it. */
    const struct unwind_registers *registers = &walk->stack.registers;
    walk->pc = registers->values[REG_PC] - !registers->interrupted;
    host_find_rule(walk);

    for (int step = REPEAT_AGAIN; step == REPEAT_AGAIN;) {
        uint64_t stack_pointer = registers->values[REG_SP];
        uint32_t frames = walk->stack.frame_count;
        step = unwind_frame(walk);
        if (step == REPEAT_DONE && walk->stack.end == STACK_DEFERRED)
            step = retry_frame(unwinder);
        if (may_be_stale(unwinder)) {
            walk->stack.frame_count = frames;
            step = unwind_end(walk, STACK_CODE_FREED);
        }
        if (walk->found.rule.kind == UNWIND_SIGNAL && !unwinder->signal_context)
            unwinder->signal_context = stack_pointer;
    }
    if (walk->stack.end == STACK_DEFERRED)
        walk->stack.end = has_gone(process) ? STACK_PROCESS_GONE : STACK_UNKNOWN_CODE;
    if (walk->stack.end == STACK_UNSUPPORTED_RULE && is_ending(unwinder, start->header.time)) {
        walk->stack.frame_count--; /* its name is no more to be read than its rule */
        walk->stack.end = STACK_PROCESS_GONE;
    }
    if (walk->stack.end == STACK_PROCESS_GONE)
        drop_innermost_stub(&walk->stack, process);
    if (walk->stack.end == STACK_UNREADABLE && start->cut_short)
        walk->stack.end = STACK_BUFFER_FULL;
    return &walk->stack;
}

uint64_t unwinder_signal_context(const Unwinder *unwinder)
{
    return unwinder->signal_context;
}
