/*
 * In most tests the outermost frame calls CALLER, which is found by its frame pointer, and that
 * calls the code under test. So a walk is whole only if it restores the frame pointer too.
 */
#include "bpf/mono_cfa.h"
#include "symres/mono/layout.h"
#include "tests/unit/fake_walk.h"
#include "tests/unit/suite.h"

#include <signal.h>
#include <ucontext.h>

enum {
    ROOT = 0x1000,
    CALLER = 0x2000,
    NATIVE = 0x3000,
    COMPILED = 0x10000,
    CODE_SIZE = 0x100,
    CALLER_FP = FAKE_WALK_STACK + 0xf00,
    ENTRY_SP = CALLER_FP - 0x48, /* where the return address into CALLER lies */
    CLOBBERED = 0xdead0,
};

static const unsigned versions[] = {MONO_VERSION(4, 8), MONO_VERSION(6, 8), MONO_VERSION(6, 12)};

#define OPS(array) .ops = (array), .ops_size = sizeof(array)
#define RULE(kind_, reg, offset, fp)                                                               \
    ((struct unwind_rule){                                                                         \
        .kind = (kind_), .cfa_register = (reg), .cfa_offset = (offset), .saved_fp = (fp)})

/* clang-format off */
/* 0: push rbp; 1: mov rbp, rsp; 4: the body; 0xe0: leave; 0xe1: ret; 0xe2: code out of line */
static const uint8_t framed_ops[] = {
    CFA_DEFINE, CPU_RSP, 8, CFA_SAVED | CPU_RIP, 1,
    CFA_ADVANCE | 1, CFA_DEFINE_OFFSET, 16, CFA_SAVED | CPU_RBP, 2,
    CFA_ADVANCE | 3, CFA_DEFINE_REGISTER, CPU_RBP,
    CFA_ADVANCE_TO_EPILOG, CFA_REMEMBER,
    CFA_ADVANCE | 1, CFA_SAME_VALUE, CPU_RBP, CFA_DEFINE, CPU_RSP, 8,
    CFA_ADVANCE | 1, CFA_RESTORE,
};
/* clang-format on */

static const FakeMethod framed = {COMPILED, CODE_SIZE, 0x20, OPS(framed_ops), .name = "Framed"};

static FakeWalk *fake;

static void put(uint64_t address, uint64_t value)
{
    fake_walk_put(fake, address, value, sizeof value);
}

static void set_up_version(unsigned version)
{
    g_free(fake);
    fake = fake_walk_new(version);
    fake->rules[0] = (FakeRule){ROOT, ROOT + CODE_SIZE, {.kind = UNWIND_ROOT}};
    fake->rules[1] =
        (FakeRule){CALLER, CALLER + CODE_SIZE, RULE(UNWIND_REGISTER, CPU_RBP, 16, -16)};
    fake->rules[2] = (FakeRule){COMPILED, (uint64_t)2 * COMPILED, {.kind = UNWIND_COMPILED}};
    /* Each call is its function's last instruction, so its return address is outside it. */
    put(CALLER_FP + 8, ROOT + CODE_SIZE);
    put(ENTRY_SP, CALLER + CODE_SIZE);
}

static void set_up(void)
{
    set_up_version(MONO_VERSION(6, 8));
}

static void set_native_rule(struct unwind_rule rule)
{
    fake->rules[3] = (FakeRule){NATIVE, NATIVE + CODE_SIZE, rule};
}

static const struct stack_record *walk_from(uint64_t pc, uint64_t sp, uint64_t fp)
{
    return fake_walk_run(fake, (__u64[CPU_REGISTERS]){[REG_PC] = pc, [REG_SP] = sp, [REG_FP] = fp});
}

static const struct stack_record *walk_from_body(uint64_t method)
{
    put(ENTRY_SP - 8, CALLER_FP);
    return walk_from(method + 4, ENTRY_SP - 0x80, ENTRY_SP - 8);
}

/* Gives the innermost frame's code. */
static uint64_t assert_whole(const struct stack_record *stack, unsigned frames_above_caller)
{
    ck_assert_uint_eq(stack->end, STACK_WHOLE);
    ck_assert_uint_eq(stack->frame_count, frames_above_caller + 2);
    ck_assert_uint_eq(stack->frames[frames_above_caller].pc, CALLER + CODE_SIZE - 1);
    ck_assert_uint_eq(stack->frames[frames_above_caller + 1].pc, ROOT + CODE_SIZE - 1);
    return stack->frames[0].code;
}

static void assert_ends(const struct stack_record *stack, enum stack_end end, unsigned frames)
{
    ck_assert_uint_eq(stack->end, end);
    ck_assert_uint_eq(stack->frame_count, frames);
}

START_TEST(a_method_is_left_from_each_step_of_its_prologue_and_epilog)
{
    static const struct {
        uint64_t offset, sp, fp, pushed;
    } steps[] = {
        {0, ENTRY_SP, CALLER_FP, CLOBBERED},
        {1, ENTRY_SP - 8, CALLER_FP, CALLER_FP},
        {4, ENTRY_SP - 8, ENTRY_SP - 8, CALLER_FP},
        {0xe0, ENTRY_SP - 0x80, ENTRY_SP - 8, CALLER_FP},
        {0xe1, ENTRY_SP, CALLER_FP, CLOBBERED},
        {0xe2, ENTRY_SP - 0x80, ENTRY_SP - 8, CALLER_FP},
        {0xff, ENTRY_SP - 0x80, ENTRY_SP - 8, CALLER_FP},
    };
    set_up_version(versions[_i / 2]);
    FakeMethod method = framed;
    method.clauses = method.holes = 3 * (_i % 2);
    fake_walk_add_method(fake, &method);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        put(ENTRY_SP - 8, steps[i].pushed);
        ck_assert(assert_whole(walk_from(COMPILED + steps[i].offset, steps[i].sp, steps[i].fp), 1));
    }
}
END_TEST

START_TEST(a_register_is_found_at_the_bottom_of_a_very_large_frame)
{
    /* The frame is 0x10000 bytes, and rbp is saved 0x1fff words below the CFA. */
    static const uint8_t ops[] = {CFA_DEFINE_OFFSET,   0x80, 0x80, 4,
                                  CFA_SAVED | CPU_RBP, 0xff, 0x3f};
    fake_walk_add_method(fake, &(FakeMethod){COMPILED, CODE_SIZE, OPS(ops)});
    uint64_t sp = ENTRY_SP + 8 - 0x10000;
    /* That is below the fake memory, so the walk stops where it wants the frame pointer. */
    const struct stack_record *stack = walk_from(COMPILED, sp, CLOBBERED);
    assert_ends(stack, STACK_UNREADABLE, 2);
    ck_assert_uint_eq(stack->registers.fp_at, sp + 8);
}
END_TEST

START_TEST(trampolines_and_unlisted_stubs_are_crossed)
{
    FakeMethod trampoline = {COMPILED, CODE_SIZE, .ops = framed_ops, .ops_size = 13,
                             .trampoline = true}; /* up to the epilog */
    fake_walk_add_method(fake, &trampoline);
    fake_walk_add_method(fake, &(FakeMethod){COMPILED + CODE_SIZE, 8, .trampoline = true});
    ck_assert(assert_whole(walk_from_body(COMPILED), 1));
    ck_assert(assert_whole(walk_from(COMPILED + CODE_SIZE, ENTRY_SP, CALLER_FP), 1));
    ck_assert(!assert_whole(walk_from(COMPILED + CODE_SIZE + 8, ENTRY_SP, CALLER_FP), 1));
}
END_TEST

START_TEST(a_caller_that_is_unknown_is_left_to_user_space)
{
    FakeMethod ahead_of_time = framed;
    ahead_of_time.start = COMPILED + CODE_SIZE;
    ahead_of_time.from_aot = true;
    fake_walk_add_method(fake, &framed);
    fake_walk_add_method(fake, &ahead_of_time);
    const uint64_t callers[] = {NATIVE, COMPILED + CODE_SIZE + 8, COMPILED + 3 * CODE_SIZE};
    put(ENTRY_SP, callers[_i]);
    const struct stack_record *stack = walk_from(COMPILED, ENTRY_SP, CALLER_FP);
    assert_ends(stack, STACK_DEFERRED, 1);
    ck_assert_uint_eq(stack->registers.values[REG_PC], callers[_i]);
    ck_assert_uint_eq(stack->registers.values[REG_SP], ENTRY_SP + 8);
}
END_TEST

START_TEST(the_search_finds_each_live_method_among_tombstones_and_gaps)
{
    enum {
        METHODS = 20,
        STRIDE = 2 * CODE_SIZE,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    uint64_t infos[METHODS];
    for (int i = 0; i < METHODS; i++) {
        FakeMethod method = {COMPILED + i * STRIDE, CODE_SIZE, .trampoline = true};
        infos[i] = fake_walk_add_method(fake, &method);
        if (g_rand_boolean(random)) {
            fake_walk_free_method(fake, infos[i]);
            infos[i] = 0;
        }
    }
    for (int i = 0; i < METHODS; i++) {
        const int offsets[] = {0, CODE_SIZE - 1, CODE_SIZE, STRIDE - 1};
        for (size_t each = 0; each < G_N_ELEMENTS(offsets); each++) {
            uint64_t pc = COMPILED + i * STRIDE + offsets[each];
            uint64_t code = assert_whole(walk_from(pc, ENTRY_SP, CALLER_FP), 1);
            ck_assert_uint_eq(code ? fake->walk.name.address : 0,
                              offsets[each] < CODE_SIZE ? infos[i] : 0);
        }
    }
}
END_TEST

START_TEST(a_dynamic_method_is_cached_only_until_code_is_freed)
{
    FakeMethod method = framed;
    method.dynamic = true;
    uint64_t info = fake_walk_add_method(fake, &method);
    uint64_t first = assert_whole(walk_from_body(COMPILED), 1);
    ck_assert_uint_eq(assert_whole(walk_from_body(COMPILED), 1), first);
    ck_assert_uint_eq(fake->announcements, 0);

    /* Its successor gets the same addresses for everything, and differs only in its name. */
    memcpy(memmem(fake->memory, FAKE_WALK_SIZE, "Framed", sizeof "Framed"), "Second",
           sizeof "Second");
    fake->walk.stack.retirements++;
    ck_assert_uint_ne(assert_whole(walk_from_body(COMPILED), 1), first);

    fake_walk_free_method(fake, info);
    ck_assert(!walk_from_body(COMPILED)->frames[0].code);
}
END_TEST

START_TEST(code_that_could_not_be_announced_is_not_cached)
{
    fake_walk_add_method(fake, &framed);
    fake->ring_full = true;
    assert_ends(walk_from_body(COMPILED), STACK_BUFFER_FULL, 0);
    fake->ring_full = false;
    assert_whole(walk_from_body(COMPILED), 1);
    ck_assert_uint_eq(fake->announcements, 1);
}
END_TEST

START_TEST(a_torn_cache_entry_is_looked_up_again)
{
    fake_walk_add_method(fake, &framed);
    assert_whole(walk_from_body(COMPILED), 1);
    for (size_t i = 0; i < RULE_CACHE_SLOTS; i++)
        fake->cache[i].found.rule.cfa_offset += 8;
    assert_whole(walk_from_body(COMPILED), 1);
}
END_TEST

START_TEST(a_signal_frame_gives_back_every_register)
{
    /* The handler has just been entered. What it interrupted keeps its CFA in a scratch register.
     */
    const uint64_t context = FAKE_WALK_STACK + 0x3f8, stub = NATIVE + CODE_SIZE;
    fake_walk_add_method(fake, &framed);
    set_native_rule(RULE(UNWIND_REGISTER, CPU_R10, 0, 0));
    fake->rules[4] = (FakeRule){stub, stub + 16, {.kind = UNWIND_SIGNAL}};
    put(context - 8, stub + 1);
    put(context + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]), NATIVE);
    put(context + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]), ENTRY_SP - 0x100);
    put(context + offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]), CALLER_FP);
    put(context + offsetof(ucontext_t, uc_mcontext.gregs[REG_R10]), ENTRY_SP + 8);
    const struct stack_record *stack = walk_from(COMPILED, context - 8, CLOBBERED);
    assert_whole(stack, 3);
    ck_assert_uint_eq(stack->frames[2].pc, NATIVE); /* it is no return address */
}
END_TEST

START_TEST(a_scratch_register_is_not_trusted_in_a_caller)
{
    fake_walk_add_method(fake, &framed);
    set_native_rule(RULE(UNWIND_REGISTER, CPU_R10, 0, 0));
    put(ENTRY_SP - 0x20, NATIVE + 1);
    const __u64 registers[CPU_REGISTERS] = {
        [REG_PC] = COMPILED, [REG_SP] = ENTRY_SP - 0x20, [CPU_R10] = ENTRY_SP + 8};
    assert_ends(fake_walk_run(fake, registers), STACK_UNREADABLE, 2);
}
END_TEST

START_TEST(a_realigned_stack_is_crossed)
{
    const uint64_t fp = (ENTRY_SP - 0x50) & ~63;
    set_native_rule(RULE(UNWIND_INDIRECT, CPU_RBP, -8, UNWIND_SAVED_AT_FP));
    put(fp, CALLER_FP);
    put(fp - 8, ENTRY_SP + 8);
    assert_whole(walk_from(NATIVE, fp - 0x200, fp), 1);
}
END_TEST

START_TEST(a_plt_slot_is_crossed_before_and_after_its_push)
{
    set_native_rule(RULE(UNWIND_PLT, CPU_RSP, 8, 0));
    assert_whole(walk_from(NATIVE + 16 + 6, ENTRY_SP, CALLER_FP), 1);
    assert_whole(walk_from(NATIVE + 16 + 11, ENTRY_SP - 8, CALLER_FP), 1);
}
END_TEST

START_TEST(a_frame_with_no_usable_rule_is_kept_and_ends_the_walk)
{
    set_native_rule((struct unwind_rule){.kind = _i ? UNWIND_UNSUPPORTED : UNWIND_NONE});
    assert_ends(walk_from(NATIVE, ENTRY_SP, CALLER_FP), _i ? STACK_UNSUPPORTED_RULE : STACK_NO_RULE,
                1);
}
END_TEST

START_TEST(cycles_and_wild_frame_pointers_end_the_walk)
{
    const uint64_t other = CALLER_FP - 0x100;
    put(CALLER_FP + 8, CALLER + 1);
    put(other + 8, CALLER + 1);
    put(other, CALLER_FP);
    put(CALLER_FP, other);
    assert_ends(walk_from(CALLER, ENTRY_SP, CALLER_FP), STACK_TRUNCATED, STACK_FRAME_LIMIT);
    const uint64_t wild[] = {CALLER_FP, 0, other + 1, UINT64_MAX - 7};
    for (size_t i = 0; i < G_N_ELEMENTS(wild); i++) {
        put(CALLER_FP, wild[i]);
        assert_ends(walk_from(CALLER, ENTRY_SP, CALLER_FP), STACK_UNREADABLE, 2);
    }
}
END_TEST

/* The page is there the next time, so the failure must not have been cached as a rule or a name. */
START_TEST(a_read_that_fails_once_leaves_no_trace)
{
    for (unsigned failing = 1, reads = 1; failing <= reads; failing++) {
        set_up_version(versions[_i]);
        fake_walk_add_method(fake, &framed);
        fake->failing_read = failing;
        const struct stack_record *stack = walk_from_body(COMPILED);
        if (stack->end != STACK_DEFERRED && stack->end != STACK_UNREADABLE)
            ck_assert(assert_whole(stack, 1));
        fake->failing_read = 0;
        ck_assert_msg(walk_from_body(COMPILED)->end == STACK_WHOLE, "after read %u", failing);
        fake->walk.salt++;
        walk_from_body(COMPILED);
        reads = fake->reads;
    }
}
END_TEST

/* In the kernel, this time is spent with interrupts off. */
START_TEST(long_tables_in_many_domains_cost_a_bounded_number_of_reads)
{
    const struct mono_runtime *runtime = &fake->walk.runtime;
    const uint64_t count = 300, entries = 64, domains = FAKE_WALK_STACK + 8,
                   chunk = domains + 8 * count;
    uint64_t tombstone = fake_walk_add_method(fake, &framed);
    fake_walk_free_method(fake, tombstone);
    put(FAKE_WALK_STACK, fake->table);
    for (uint64_t i = 0; i < count; i++)
        put(domains + 8 * i, FAKE_WALK_STACK - runtime->layout.domain_jit_table);
    for (uint64_t i = 0; i < entries; i++)
        put(chunk + runtime->layout.chunk_entries + 8 * i, tombstone);
    put(runtime->globals.domains, domains);
    put(runtime->globals.domain_capacity, count);
    put(fake->table + runtime->layout.table_chunks, chunk);
    fake_walk_put(fake, chunk + runtime->layout.chunk_count, entries, sizeof(uint32_t));
    assert_ends(walk_from(COMPILED, ENTRY_SP, CALLER_FP), STACK_DEFERRED, 0);
    ck_assert_uint_lt(fake->reads, (uint64_t)8 * SEARCH_STEP_LIMIT);
}
END_TEST

UNIT_SUITE(unwind)
{
    const int all = G_N_ELEMENTS(versions);
    tcase_add_checked_fixture(tests, set_up, nullptr);
    tcase_add_loop_test(tests, a_method_is_left_from_each_step_of_its_prologue_and_epilog, 0,
                        2 * all);
    tcase_add_test(tests, a_register_is_found_at_the_bottom_of_a_very_large_frame);
    tcase_add_test(tests, trampolines_and_unlisted_stubs_are_crossed);
    tcase_add_loop_test(tests, a_caller_that_is_unknown_is_left_to_user_space, 0, 3);
    tcase_add_loop_test(tests, the_search_finds_each_live_method_among_tombstones_and_gaps, 0, 8);
    tcase_add_test(tests, a_dynamic_method_is_cached_only_until_code_is_freed);
    tcase_add_test(tests, code_that_could_not_be_announced_is_not_cached);
    tcase_add_test(tests, a_torn_cache_entry_is_looked_up_again);
    tcase_add_test(tests, a_signal_frame_gives_back_every_register);
    tcase_add_test(tests, a_scratch_register_is_not_trusted_in_a_caller);
    tcase_add_test(tests, a_realigned_stack_is_crossed);
    tcase_add_test(tests, a_plt_slot_is_crossed_before_and_after_its_push);
    tcase_add_loop_test(tests, a_frame_with_no_usable_rule_is_kept_and_ends_the_walk, 0, 2);
    tcase_add_test(tests, cycles_and_wild_frame_pointers_end_the_walk);
    tcase_add_loop_test(tests, a_read_that_fails_once_leaves_no_trace, 0, all);
    tcase_add_test(tests, long_tables_in_many_domains_cost_a_bounded_number_of_reads);
}
