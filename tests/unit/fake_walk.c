#include "tests/unit/fake_walk.h"

#include "bpf/unwind.h"
#include "symres/mono/layout.h"

#include <errno.h>
#include <string.h>

enum {
    CHUNK_ENTRIES = 3, /* far fewer than Mono's, so that a few methods fill several chunks */
    CHUNKS = 8,
    WORD = 8,
};

static uint8_t *bytes_at(FakeWalk *fake, uint64_t address, size_t size)
{
    uint64_t offset = address - FAKE_WALK_BASE;
    return offset <= FAKE_WALK_SIZE && size <= FAKE_WALK_SIZE - offset ? fake->memory + offset
                                                                       : nullptr;
}

WALK_HELPER int host_read(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    FakeWalk *fake = (FakeWalk *)walk;
    const uint8_t *bytes = bytes_at(fake, address, size);
    if (++fake->reads == fake->failing_read || !bytes) {
        memset(buffer, 0, size);
        return -EFAULT;
    }
    memcpy(buffer, bytes, size);
    return 0;
}

WALK_HELPER __u32 host_read_string(struct walk *walk, void *buffer, __u32 size, __u64 address)
{
    char *text = buffer;
    for (__u32 length = 0; !host_read(walk, text + length, 1, address + length); length++) {
        if (!text[length] || length == size - 1) {
            text[length] = '\0';
            return length + 1;
        }
    }
    return 0;
}

WALK_HELPER bool host_read_window(struct walk *walk, __u64 address)
{
    return !host_read(walk, walk->window, sizeof walk->window, address);
}

WALK_HELPER struct rule_cache_entry *host_cache_entry(struct walk *walk, __u32 slot)
{
    return &((FakeWalk *)walk)->cache[slot];
}

WALK_HELPER bool host_find_rule(struct walk *walk)
{
    const FakeRule *rules = ((FakeWalk *)walk)->rules;
    for (size_t i = 0; i < FAKE_WALK_RULES; i++) {
        if (walk->pc >= rules[i].from && walk->pc < rules[i].to) {
            walk->found.rule = rules[i].rule;
            return true;
        }
    }
    return false;
}

WALK_HELPER bool host_name_is_new([[maybe_unused]] struct walk *walk)
{
    return true;
}

/* User space follows the copies' sizes without checking them. */
WALK_HELPER bool host_announce_name(struct walk *walk)
{
    const struct name_record *name = &walk->name;
    size_t at = 0;
    while (at < name->size)
        at += sizeof(struct memory_copy) +
              ((((const struct memory_copy *)(name->copies + at))->size + 7) & ~7);
    g_assert(at == name->size && at <= sizeof name->copies);
    ((FakeWalk *)walk)->announcements++;
    return !((FakeWalk *)walk)->ring_full;
}

void fake_walk_put(FakeWalk *fake, uint64_t address, uint64_t value, size_t size)
{
    memcpy(bytes_at(fake, address, size), &value, size);
}

static uint64_t allocate(FakeWalk *fake, const void *bytes, size_t size)
{
    uint64_t address = fake->unused;
    fake->unused += (size + WORD - 1) / WORD * WORD;
    g_assert(fake->unused <= FAKE_WALK_STACK);
    if (bytes)
        memcpy(bytes_at(fake, address, size), bytes, size);
    return address;
}

static uint64_t allocate_word(FakeWalk *fake, uint64_t value)
{
    return allocate(fake, &value, sizeof value);
}

FakeWalk *fake_walk_new(unsigned version)
{
    FakeWalk *fake = g_new0(FakeWalk, 1);
    g_autoptr(GArray) layouts = mono_layout_candidates(version);
    struct mono_runtime *runtime = &fake->walk.runtime;
    const struct mono_layout *layout = &runtime->layout;
    runtime->layout = g_array_index(layouts, MonoLayout, 0).bpf;
    runtime->retirements_seen = fake->walk.has_runtime = true;
    fake->walk.salt = process_salt(1, 0);
    fake->unused = FAKE_WALK_BASE;

    fake->table = allocate(fake, nullptr, layout->table_chunks + (size_t)WORD * CHUNKS);
    fake->unwind_cache =
        allocate(fake, nullptr, (size_t)layout->unwind_cache_stride * CHUNKS * CHUNK_ENTRIES);
    uint64_t domain = allocate_word(fake, fake->table) - layout->domain_jit_table;
    runtime->globals.domains = allocate_word(fake, allocate_word(fake, domain));
    runtime->globals.domain_capacity = allocate_word(fake, 1);
    runtime->globals.unwind_cache = allocate_word(fake, fake->unwind_cache);
    return fake;
}

static uint64_t add_trampoline_info(FakeWalk *fake, const FakeMethod *method, uint64_t name)
{
    const struct mono_layout *layout = &fake->walk.runtime.layout;
    uint64_t info = allocate(fake, nullptr, METHOD_COPY_SIZE);
    fake_walk_put(fake, info + layout->trampoline_name, name, WORD);
    fake_walk_put(fake, info + layout->trampoline_unwind,
                  method->ops ? allocate(fake, method->ops, method->ops_size) : 0, WORD);
    fake_walk_put(fake, info + layout->trampoline_unwind_size, method->ops_size, sizeof(uint32_t));
    return info;
}

/* The MonoMethod. Its ops go into the next slot of the cache. */
static uint64_t add_mono_method(FakeWalk *fake, const FakeMethod *method, uint64_t name)
{
    const struct mono_layout *layout = &fake->walk.runtime.layout;
    uint64_t slot = fake->unwind_cache + (uint64_t)fake->methods * layout->unwind_cache_stride;
    uint64_t ops = allocate_word(fake, (uint64_t)method->ops_size << 32) + WORD;
    allocate(fake, method->ops, method->ops_size);
    fake_walk_put(fake, slot,
                  layout->unwind_cache_inline ? method->ops_size : ops - sizeof(uint32_t), WORD);
    if (layout->unwind_cache_inline)
        fake_walk_put(fake, slot + WORD, ops, WORD);

    uint64_t target = allocate(fake, nullptr, METHOD_COPY_SIZE);
    fake_walk_put(fake, target + layout->method_name, name, WORD);
    fake_walk_put(fake, target + layout->method_flags,
                  (uint64_t)method->dynamic << layout->method_dynamic_bit, sizeof(uint32_t));
    return target;
}

static void add_to_table(FakeWalk *fake, uint64_t info, uint64_t end)
{
    const struct mono_layout *layout = &fake->walk.runtime.layout;
    uint64_t index = fake->methods / CHUNK_ENTRIES, place = fake->methods % CHUNK_ENTRIES;
    uint64_t pointer = fake->table + layout->table_chunks + WORD * index, chunk;
    g_assert(index < CHUNKS);
    if (!place)
        fake_walk_put(fake, pointer,
                      allocate(fake, nullptr, layout->chunk_entries + (size_t)WORD * CHUNK_ENTRIES),
                      WORD);
    memcpy(&chunk, bytes_at(fake, pointer, WORD), WORD);
    fake_walk_put(fake, fake->table + layout->table_chunk_count, index + 1, sizeof(uint32_t));
    fake_walk_put(fake, chunk + layout->chunk_count, place + 1, sizeof(uint32_t));
    fake_walk_put(fake, chunk + layout->chunk_last_code_end, end, WORD);
    fake_walk_put(fake, chunk + layout->chunk_entries + WORD * place, info, WORD);
    fake->methods++;
}

uint64_t fake_walk_add_method(FakeWalk *fake, const FakeMethod *method)
{
    const struct mono_layout *layout = &fake->walk.runtime.layout;
    uint64_t name = method->name ? allocate(fake, method->name, strlen(method->name) + 1) : 0;
    uint64_t target = method->trampoline ? add_trampoline_info(fake, method, name)
                                         : add_mono_method(fake, method, name);
    size_t holes_at = layout->jit_info_size + method->clauses * layout->jit_clause_size;
    size_t arch_at =
        holes_at + (method->holes ? JIT_HOLE_TABLE_HEADER + JIT_HOLE_SIZE * method->holes : 0);
    uint64_t info = allocate(fake, nullptr, arch_at + WORD);
    uint32_t flags = method->clauses | (method->holes > 0) << layout->jit_holes_bit |
                     !method->trampoline << layout->jit_arch_eh_bit |
                     method->trampoline << layout->jit_trampoline_bit |
                     method->from_aot << layout->jit_from_aot_bit;
    fake_walk_put(fake, info + layout->jit_info_target, target, WORD);
    fake_walk_put(fake, info + layout->jit_info_code_start, method->start, WORD);
    fake_walk_put(fake, info + layout->jit_info_code_size, method->size, sizeof(uint32_t));
    fake_walk_put(fake, info + layout->jit_info_unwind, fake->methods, sizeof(uint32_t));
    fake_walk_put(fake, info + layout->jit_info_flags, flags, sizeof flags);
    fake_walk_put(fake, info + holes_at, method->holes, sizeof(uint16_t));
    fake_walk_put(fake, info + arch_at + JIT_EPILOG_SIZE_OFFSET, method->epilog_size,
                  sizeof(uint32_t));
    add_to_table(fake, info, method->start + method->size);
    return info;
}

void fake_walk_free_method(FakeWalk *fake, uint64_t info)
{
    fake_walk_put(fake, info + fake->walk.runtime.layout.jit_info_target, 0, WORD);
    fake->walk.stack.retirements++;
}

const struct stack_record *fake_walk_run(FakeWalk *fake, const __u64 registers[CPU_REGISTERS])
{
    struct stack_record *stack = &fake->walk.stack;
    stack->key = stack->frame_count = fake->reads = fake->announcements = 0;
    stack->registers = (struct unwind_registers){.interrupted = true};
    memcpy(stack->registers.values, registers, sizeof stack->registers.values);
    unwind(&fake->walk);
    return stack;
}

struct unwind_rule fake_walk_run_ops(const uint8_t *ops, size_t size, uint32_t offset,
                                     uint32_t epilog, uint32_t *end)
{
    struct cfa_machine cfa = {.size = size, .offset = offset, .epilog = epilog};
    memcpy(cfa.ops, ops, MIN(size, sizeof cfa.ops));
    cfa_run(&cfa);
    *end = cfa.position > offset ? cfa.position : 0;
    return cfa.rule;
}
