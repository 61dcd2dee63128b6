/* Mono's unwind ops, encoded here as mono_unwind_ops_encode_full does. */
#include "bpf/mono_cfa.h"
#include "tests/unit/fake_walk.h"
#include "tests/unit/suite.h"

enum {
    ROUNDS = 2000,
    STEPS = 20,
};

typedef struct {
    GRand *random;
    GByteArray *ops;
    struct unwind_rule rule, remembered;
    uint32_t position, epilog;
} Encoder;

static void emit(Encoder *encoder, uint8_t byte)
{
    g_byte_array_append(encoder->ops, &byte, 1);
}

static void emit_number(Encoder *encoder, int number, bool is_signed)
{
    for (; number >= (is_signed ? 0x40 : 0x80) || number < -0x40; number >>= 7)
        emit(encoder, (number & 0x7f) | 0x80);
    emit(encoder, number & 0x7f);
}

/* Numbers of every length are as likely. */
static int pick(Encoder *encoder, int bits)
{
    return g_rand_int_range(encoder->random, 0, 2 << g_rand_int_range(encoder->random, 0, bits));
}

static void emit_advance(Encoder *encoder)
{
    uint32_t distance = 1 + pick(encoder, 20);
    encoder->position += distance;
    if (!encoder->epilog && !g_rand_int_range(encoder->random, 0, STEPS)) {
        encoder->epilog = encoder->position;
        emit(encoder, CFA_ADVANCE_TO_EPILOG);
    } else if (distance < 32) {
        emit(encoder, CFA_ADVANCE | distance);
    } else {
        unsigned longer = (distance > UINT8_MAX) + (distance > UINT16_MAX);
        emit(encoder, CFA_ADVANCE_1 + longer);
        g_byte_array_append(encoder->ops, (uint8_t *)&distance, 1 << longer);
    }
}

static void emit_saved(Encoder *encoder, uint8_t op, int reg)
{
    int slots = op == CFA_SAME_VALUE ? 0 : pick(encoder, 12);
    if (op == CFA_SAVED_SIGNED && g_rand_boolean(encoder->random))
        slots = -slots;
    emit(encoder, op == CFA_SAVED ? op | reg : op);
    if (op != CFA_SAVED)
        emit_number(encoder, reg, false);
    if (op != CFA_SAME_VALUE)
        emit_number(encoder, slots, op == CFA_SAVED_SIGNED);
    if (reg == CPU_RBP)
        encoder->rule.saved_fp = (int16_t)(-8 * slots);
    if (reg == CPU_RBX)
        encoder->rule.saved_extra = (int16_t)(-8 * slots);
}

static void emit_definition(Encoder *encoder, uint8_t op, int reg)
{
    emit(encoder, op);
    if (op != CFA_DEFINE_OFFSET)
        emit_number(encoder, encoder->rule.cfa_register = reg, false);
    if (op != CFA_DEFINE_REGISTER)
        emit_number(encoder, encoder->rule.cfa_offset = pick(encoder, 27), false);
}

static void emit_change(Encoder *encoder)
{
    static const uint8_t ops[] = {CFA_SAVED,      CFA_SAVED_EXTENDED, CFA_SAVED_SIGNED,
                                  CFA_SAME_VALUE, CFA_DEFINE,         CFA_DEFINE_REGISTER,
                                  CFA_REMEMBER,   CFA_RESTORE,        CFA_DEFINE_OFFSET};
    static const int registers[] = {CPU_RBP, CPU_RBX, CPU_RSP, CPU_R12};
    uint8_t op = ops[g_rand_int_range(encoder->random, 0, G_N_ELEMENTS(ops))];
    int reg = registers[g_rand_int_range(encoder->random, 0, G_N_ELEMENTS(registers))];
    if (op == CFA_REMEMBER) {
        emit(encoder, op);
        encoder->remembered = encoder->rule;
    } else if (op == CFA_RESTORE) {
        emit(encoder, op);
        encoder->rule = encoder->remembered;
    } else if (op >= CFA_DEFINE && op <= CFA_DEFINE_OFFSET) {
        emit_definition(encoder, op, reg);
    } else {
        emit_saved(encoder, op, reg);
    }
}

START_TEST(each_rule_holds_from_its_advance_to_the_next)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GByteArray) ops = g_byte_array_new();
        Encoder encoder = {.random = random, .ops = ops};
        encoder.rule = FRAMELESS_RULE;
        encoder.remembered = encoder.rule;
        struct unwind_rule rules[STEPS];
        uint32_t starts[STEPS + 1] = {};
        for (int step = 0; step < STEPS; step++) {
            emit_change(&encoder);
            rules[step] = encoder.rule;
            emit_advance(&encoder);
            starts[step + 1] = encoder.position;
        }
        for (int edge = 0; edge < 2 * STEPS; edge++) {
            int step = edge / 2;
            uint32_t offset = edge % 2 ? starts[step + 1] - 1 : starts[step], end;
            struct unwind_rule rule =
                fake_walk_run_ops(ops->data, ops->len, offset, encoder.epilog, &end);
            if (memcmp(&rule, &rules[step], sizeof rule) != 0 || end != starts[step + 1])
                ck_abort_msg("round %d differs at offset %u", round, offset);
        }
    }
}
END_TEST

START_TEST(what_a_rule_cannot_say_is_unsupported)
{
    static const uint8_t too_many[CFA_OPS_LIMIT + 1] = {[0 ... CFA_OPS_LIMIT] = CFA_REMEMBER};
    static const uint8_t expression[] = {0x0f, 0};
    static const uint8_t far_from_fp[] = {
        CFA_DEFINE_REGISTER, CPU_RBP, CFA_SAVED | CPU_RBX, 0x80, 0x80, 1};
    uint32_t end;
    ck_assert_int_eq(fake_walk_run_ops(too_many, CFA_OPS_LIMIT, 0, 0, &end).kind, UNWIND_REGISTER);
    ck_assert_int_eq(fake_walk_run_ops(too_many, sizeof too_many, 0, 0, &end).kind,
                     UNWIND_UNSUPPORTED);
    ck_assert_int_eq(fake_walk_run_ops(expression, sizeof expression, 0, 0, &end).kind,
                     UNWIND_UNSUPPORTED);
    ck_assert_int_eq(fake_walk_run_ops(far_from_fp, sizeof far_from_fp, 0, 0, &end).kind,
                     UNWIND_UNSUPPORTED);
}
END_TEST

UNIT_SUITE(mono_cfa)
{
    tcase_add_test(tests, each_rule_holds_from_its_advance_to_the_next);
    tcase_add_test(tests, what_a_rule_cannot_say_is_unsupported);
}
