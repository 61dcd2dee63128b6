/*
 * A walk through memory that the target has spoilt. The input is Mono's unwind ops for one method,
 * and then changes to a sound stack and JIT table.
 */
#include "bpf/mono_cfa.h"
#include "symres/mono/layout.h"
#include "tests/unit/fake_walk.h"

#include <string.h>

enum {
    CODE = 0x10000,
    CODE_SIZE = 0x100,
    METHODS = 5,
    NATIVE = 0x1000,
};

typedef struct __attribute__((packed)) {
    uint8_t inline_cache, failing_read, ops_size;
    uint8_t ops[29];
} Header;

typedef struct __attribute__((packed)) {
    uint16_t place;
    uint64_t value;
} Change;

static void lay_out(FakeWalk *fake, const Header *header)
{
    static const uint8_t plain[] = {CFA_DEFINE_OFFSET, 16, CFA_SAVED | CPU_RBP, 2};
    for (uint64_t i = 0; i < METHODS; i++) {
        FakeMethod method = {
            .start = CODE + i * CODE_SIZE,
            .size = CODE_SIZE,
            .epilog_size = CODE_SIZE / 2,
            .ops = i == 1 ? header->ops : plain,
            .ops_size = i == 1 ? MIN(header->ops_size, sizeof header->ops) : sizeof plain,
            .name = "Method",
            .dynamic = i == 2,
            .trampoline = i == 3,
            .holes = i == 4,
        };
        fake_walk_add_method(fake, &method);
        fake_walk_put(fake, FAKE_WALK_STACK + 16 * i + 8,
                      i + 1 < METHODS ? method.start + (uint64_t)2 * CODE_SIZE : NATIVE + 1, 8);
    }
    /* A rule of each kind, 16 bytes apiece, in front of the compiled code. */
    static_assert((int)UNWIND_FAULT_CONTEXT < FAKE_WALK_RULES);
    for (unsigned kind = 0; kind <= UNWIND_FAULT_CONTEXT; kind++)
        fake->rules[kind] = (FakeRule){NATIVE + 16 * kind,
                                       NATIVE + 16 * (kind + 1),
                                       {16, UNWIND_SAVED_AT_FP, -16, kind, CPU_RBP}};
    fake->rules[UNWIND_COMPILED].to = UINT64_MAX;
    fake->rules[UNWIND_COMPILED].from = CODE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(Header))
        return 0;
    const Header *header = (const Header *)data;
    g_autofree FakeWalk *fake = fake_walk_new(MONO_VERSION(6, header->inline_cache % 2 ? 12 : 8));
    lay_out(fake, header);
    fake->failing_read = header->failing_read;
    const Change *changes = (const Change *)(header + 1);
    for (size_t i = 0; i < (size - sizeof *header) / sizeof *changes; i++)
        fake_walk_put(fake, FAKE_WALK_BASE + (uint64_t)changes[i].place * 8 % FAKE_WALK_SIZE,
                      changes[i].value, 8);

    const __u64 registers[CPU_REGISTERS] = {[REG_PC] = CODE, [REG_SP] = FAKE_WALK_STACK};
    const struct stack_record *stack = fake_walk_run(fake, registers);
    g_assert(stack->end < STACK_ENDS && stack->frame_count <= STACK_FRAME_LIMIT);
    return 0;
}
