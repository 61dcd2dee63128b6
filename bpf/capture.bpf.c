/* Hosts the unwinder in the kernel, and sends each distinct stack and name once. */
#include "bpf/capture.h"
#include "bpf/pt_regs_x86_64.h"
#include "bpf/unwind.h"

#define CLAIM_TRIES 8
#define NO_SLOT (-1)
#define HASH_STRIDE 16           /* words hashed in one step */
#define FOREIGN_STACK_WINDOWS 64 /* of a signal's or coroutine's stack, whose top is unknown */
#define THREAD_STACK_LIMIT (256 << 20)

/* Raised by user space to have everything looked up and announced afresh. */
__u32 epoch;

/* The time spent taking stacks, which is most of what the programs cost. */
__u64 capture_ns;

/* The number of entries in `walks`, and one less than that in `announced`. */
const volatile __u32 walk_slots = 1;
const volatile __u32 announced_mask = 0;

/* Keys already sent, each in the slot that it hashes to. One that is evicted is sent again. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); /* set by user space */
    __type(key, __u32);
    __type(value, __u64);
} announced SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, RULE_CACHE_SLOTS);
    __type(key, __u32);
    __type(value, struct rule_cache_entry);
} rule_cache SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, RULE_BLOCK_SLOTS);
    __type(key, __u32);
    __type(value, struct rule_block);
} rule_blocks SEC(".maps");

/* By process serial number. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, struct mono_runtime);
} runtimes SEC(".maps");

static __always_inline __u64 *announced_slot(__u64 key)
{
    __u32 slot = key & announced_mask;
    return bpf_map_lookup_elem(&announced, &slot);
}

static __always_inline bool is_announced(__u64 key)
{
    __u64 *slot = announced_slot(key);
    return slot && *slot == key;
}

/* The key is marked only after the record is in the ring, so that no use of it comes first. */
static __always_inline bool announce(__u64 key, void *record, __u64 size, bool urgent)
{
    __u64 *slot = announced_slot(key);
    if (!slot || !record_send(record, size, urgent ? URGENCY_SOON : URGENCY_NONE))
        return false;
    *slot = key;
    return true;
}

WALK_HELPER int host_read(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    return (int)bpf_probe_read_user(buffer, size, (void *)address);
}

WALK_HELPER __u32 host_read_string(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    long length = bpf_probe_read_user_str(buffer, size, (void *)address);
    return length > 0 ? length : 0;
}

WALK_HELPER bool host_read_window(struct walk *walk, __u64 address)
{
    return !host_read(walk, walk->window, sizeof walk->window, address);
}

WALK_HELPER struct rule_cache_entry *host_cache_entry(struct walk *walk, __u32 slot)
{
    return bpf_map_lookup_elem(&rule_cache, &slot);
}

WALK_HELPER bool host_find_rule(struct walk *walk)
{
    __u64 key = rule_block_key(walk->salt, walk->pc);
    __u32 slot = key % RULE_BLOCK_SLOTS;
    struct rule_block *block = bpf_map_lookup_elem(&rule_blocks, &slot);
    if (!block || *(volatile __u64 *)&block->key != key)
        return false;
    barrier();
    for (int i = 0; i < RULE_BLOCK_ROWS; i++) {
        __u8 offset = *(volatile __u64 *)&walk->pc % RULE_BLOCK_BYTES;
        if (offset >= block->rows[i].from && offset < block->rows[i].to) {
            walk->found.rule = block->rows[i].rule;
            barrier();
            return *(volatile __u64 *)&block->key == key;
        }
    }
    return false;
}

WALK_HELPER bool host_name_is_new(struct walk *walk)
{
    return !is_announced(walk->name.id);
}

WALK_HELPER bool host_announce_name(struct walk *walk)
{
    __u64 size = offsetof(struct name_record, copies) + walk->name.size;
    barrier_var(size);
    return size <= sizeof walk->name && announce(walk->name.id, &walk->name, size, true);
}

static __always_inline struct walk *walk_at(__u32 slot)
{
    return bpf_map_lookup_elem(&walks, &slot);
}

static __always_inline void walk_release(struct walk *walk)
{
    barrier();
    *(volatile __u32 *)&walk->busy = false;
}

/* Gives a slot of `walks`, set up for the header's process, or NO_SLOT. */
GLOBAL_FUNCTION int capture_claim(const struct record_header *header)
{
    if (!header)
        return NO_SLOT;
    for (__u32 try = 0; try < CLAIM_TRIES; try++) {
        __u32 slot = (2 * bpf_get_smp_processor_id() + try) % walk_slots;
        struct walk *walk = walk_at(slot);
        if (!walk || __sync_val_compare_and_swap(&walk->busy, false, true))
            continue;
        walk->salt = process_salt(header->process, epoch);
        walk->unloads = unloads;
        walk->stack.retirements = retirements;
        walk->stack.header = *header;
        walk->stack.slot = slot;
        return slot;
    }
    return NO_SLOT;
}

static long hash_window_part(__u32 part, struct walk **context)
{
    struct walk *walk = *context;
    const __u64 *words = walk->window + part % (STACK_WINDOW / 8 / HASH_STRIDE) * HASH_STRIDE;
    __u64 hash = walk->word;
#pragma unroll
    for (int i = 0; i < HASH_STRIDE; i++)
        hash = hash_mix(hash, words[i]);
    walk->word = hash;
    return REPEAT_AGAIN;
}

/* Sends the window at `window_address` if it has changed. False if there is no room. */
GLOBAL_FUNCTION int capture_window(struct walk *walk)
{
    if (!walk)
        return false;
    if (!host_read_window(walk, walk->window_address))
        return true; /* never touched, so nothing is saved there */
    walk->word = walk->window_address;
    REPEAT(STACK_WINDOW / 8 / HASH_STRIDE, hash_window_part, walk);
    __u32 index = stack_window_index(walk->window_address);
    if (walk->window_hashes[index] != walk->word) {
        /* Leave room for the records that cannot be done without. */
        if (ring_is_fuller_than(STACK_COPIES_PERCENT))
            return false;
        struct stack_window_record *record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);
        if (!record)
            return false;
        record->header = walk->stack.header;
        record->header.type = RECORD_STACK_WINDOW;
        record->address = walk->window_address;
        record->slot = walk->stack.slot;
        bpf_probe_read_kernel(record->words, sizeof record->words, walk->window);
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
        walk->window_hashes[index] = walk->word;
    }
    walk->stack.copied[index / 64] |= (__u64)1 << index % 64;
    return true;
}

static long copy_window(__u32 turn, struct walk **context)
{
    struct walk *walk = *context;
    bool sent = capture_window(walk);
    walk->stack.cut_short = !sent;
    walk->window_address += STACK_WINDOW;
    return sent ? REPEAT_AGAIN : REPEAT_DONE;
}

/* Sends the part of the stack that the walk has not reached, for user space to go on with. */
GLOBAL_FUNCTION int capture_defer(struct walk *walk)
{
    if (!walk)
        return 0;
    struct unwind_registers *registers = &walk->stack.registers;
    if (registers->fp_at && unwind_read_register(walk, REG_FP))
        registers->values[REG_FP] = walk->word;
    if (registers->extra_at && unwind_read_register(walk, REG_EXTRA))
        registers->values[REG_EXTRA] = walk->word;
    registers->fp_at = registers->extra_at = 0;

    /* A thread's control block lies at the top of its stack; the main thread's is elsewhere. */
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 top = task->pid == task->tgid ? task->mm->start_stack : task->thread.fsbase;
    walk->window_address = (registers->values[REG_SP] - STACK_RED_ZONE) & -STACK_WINDOW;
    __u64 size = top - walk->window_address;
    __u64 windows = size > THREAD_STACK_LIMIT ? FOREIGN_STACK_WINDOWS : size / STACK_WINDOW + 1;
    __builtin_memset(walk->stack.copied, 0, sizeof walk->stack.copied);
    walk->stack.key =
        hash_mix(hash_mix(walk->stack.key, walk->stack.header.tid), bpf_ktime_get_ns());
    REPEAT(windows < STACK_COPY_WINDOWS ? windows : STACK_COPY_WINDOWS, copy_window, walk);
    return 0;
}

static long hash_kernel_frame(__u32 index, struct walk **context)
{
    struct stack_record *stack = &(*context)->stack;
    stack->key = hash_mix(stack->key, stack->kernel[index % KERNEL_FRAME_LIMIT]);
    return REPEAT_AGAIN;
}

/* Finds where the user stack begins. There is none while a thread is being made or replaced. */
GLOBAL_FUNCTION int capture_registers(struct walk *walk)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!walk || task->flags & PF_EXITING || task_is_in_exec(task))
        return false;
    struct pt_regs *saved = (struct pt_regs *)walk->window;
    return !bpf_probe_read_kernel(saved, sizeof *saved, (void *)bpf_task_pt_regs(task)) &&
           pt_regs_start(&walk->stack.registers, saved, walk->stack.kernel_count);
}

static __always_inline void find_runtime(struct walk *walk)
{
    /* Linux 6.1 takes no key from a function's argument. */
    __u32 process = walk->stack.header.process;
    const struct mono_runtime *runtime = bpf_map_lookup_elem(&runtimes, &process);
    walk->has_runtime = runtime != nullptr;
    if (runtime)
        walk->runtime = *runtime;
}

/* Finishes capture_stack, and releases `walk`. */
GLOBAL_FUNCTION int capture_walk(struct walk *walk, __u64 *key)
{
    if (!walk || !key)
        return 0;
    struct stack_record *stack = &walk->stack;
    find_runtime(walk);
    stack->header.type = RECORD_STACK;
    stack->key = hash_mix(walk->salt, walk->unloads);
    stack->frame_count = 0;
    stack->end = STACK_WHOLE;
    REPEAT(stack->kernel_count, hash_kernel_frame, walk);
    if (capture_registers(walk))
        unwind(walk);
    stack->key = hash_mix(stack->key, stack->end);
    if (stack->end == STACK_DEFERRED)
        capture_defer(walk);

    __u64 size = offsetof(struct stack_record, frames) + stack->frame_count * sizeof *stack->frames;
    /* A stub is named from its bytes, which must be read while the process lives. */
    bool urgent = stack->end == STACK_DEFERRED || !stack->frames[0].code;
    *key = stack->key;
    barrier_var(size); /* so that the verifier sees the bound on the very register that is passed */
    if (!is_announced(stack->key) &&
        (size > sizeof *stack || !announce(stack->key, stack, size, urgent)))
        *key = STACK_BUFFER_FULL;
    __sync_fetch_and_add(&capture_ns, bpf_ktime_get_ns() - stack->header.time);
    walk_release(walk);
    return 0;
}

/* Has the class named now, for process_class_name, unless that has been done. */
GLOBAL_FUNCTION int capture_class(const struct record_header *header,
                                  const struct mono_layout *layout, __u64 klass)
{
    if (!header || !layout ||
        is_announced(name_class_id(process_salt(header->process, epoch), unloads, klass)))
        return 0;
    struct walk *walk = walk_at(capture_claim(header));
    if (!walk)
        return 0;
    walk->runtime.layout = *layout;
    name_class(walk, klass);
    walk_release(walk);
    return 0;
}

/* Gives the id of a MonoJitInfo's code, for stack_table_find_code. */
GLOBAL_FUNCTION int capture_code(const struct record_header *header,
                                 const struct mono_layout *layout, __u64 jit_info, __u64 *id)
{
    if (!layout || !id)
        return false;
    struct walk *walk = walk_at(capture_claim(header));
    if (!walk)
        return false;
    walk->runtime.layout = *layout;
    find_runtime(walk);
    walk->read_failed = false;
    /* Its domain is not known, so if there are others it may be in one of those. */
    walk->search.domain = !walk->has_runtime || !jit_has_only_root(walk);
    jit_select(walk, jit_info);
    bool named = name_code(walk);
    *id = walk->code;
    walk_release(walk);
    return named;
}
