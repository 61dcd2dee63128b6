/*
 * Mono describes a frame with DWARF call frame ops that have no CIE: addresses advance in bytes,
 * saved registers lie at multiples of -8, and the state is remembered at most one deep. One op of
 * its own jumps to the epilog, so that methods of different lengths can share their ops.
 */
#pragma once

#include "bpf/unwind_x86_64.h"
#include "bpf/walk.h"

enum cfa_op {
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_SAVED_EXTENDED = 0x05,
    CFA_SAME_VALUE = 0x08,
    CFA_REMEMBER = 0x0a,
    CFA_RESTORE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_SAVED_SIGNED = 0x11,
    CFA_ADVANCE_TO_EPILOG = 0x1c,
    /* These two carry an operand in their low bits. */
    CFA_ADVANCE = 0x40,
    CFA_SAVED = 0x80,
    CFA_OPERAND_MASK = 0x3f,
};

#define CFA_DATA_ALIGNMENT (-8)

WALK_HELPER __u32 cfa_next_byte(struct cfa_machine *cfa)
{
    return cfa->ops[cfa->next++ % CFA_OPS_LIMIT];
}

/* A LEB128 number of up to 28 bits. */
WALK_FUNCTION int cfa_next_number(struct cfa_machine *cfa, int is_signed)
{
    if (!cfa)
        return 0;
    int value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
        __u32 byte = cfa_next_byte(cfa);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value - (0x80 << shift) : value;
    }
    return value;
}

/* A method with no frame pointer saves registers at the bottom of its frame, of up to 1 MB. */
WALK_FUNCTION int cfa_save(struct cfa_machine *cfa, int reg, int slots)
{
    if (!cfa || (reg != REG_FP && reg != REG_EXTRA))
        return true;
    __s64 offset = (__s64)slots * CFA_DATA_ALIGNMENT;
    if (offset != (__s16)offset && cfa->rule.cfa_register == REG_SP)
        offset += cfa->rule.cfa_offset + UNWIND_SAVED_FROM_SP;
    if (reg == REG_FP)
        cfa->rule.saved_fp = (__s16)offset;
    else
        cfa->rule.saved_extra = (__s16)offset;
    return offset == (__s16)offset;
}

WALK_HELPER void cfa_advance(struct cfa_machine *cfa, int bytes)
{
    for (int i = 0; i < bytes; i++)
        cfa->position += cfa_next_byte(cfa) << (8 * i);
}

/* Runs one op. False if it is not one of Mono's, or says what a rule cannot. */
WALK_FUNCTION int cfa_run_op(struct cfa_machine *cfa)
{
    if (!cfa)
        return false;
    __u32 op = cfa_next_byte(cfa);
    int operand = op & CFA_OPERAND_MASK;
    switch (op > CFA_OPERAND_MASK ? op - operand : op) {
    case CFA_ADVANCE:
        cfa->position += operand;
        return true;
    case CFA_ADVANCE_1:
        cfa_advance(cfa, 1);
        return true;
    case CFA_ADVANCE_2:
        cfa_advance(cfa, 2);
        return true;
    case CFA_ADVANCE_4:
        cfa_advance(cfa, 4);
        return true;
    case CFA_ADVANCE_TO_EPILOG:
        cfa->position = cfa->epilog;
        return true;
    case CFA_SAVED_EXTENDED:
    case CFA_SAVED_SIGNED:
        operand = cfa_next_number(cfa, false);
        [[fallthrough]];
    case CFA_SAVED:
        return cfa_save(cfa, operand, cfa_next_number(cfa, op == CFA_SAVED_SIGNED));
    case CFA_SAME_VALUE:
        return cfa_save(cfa, cfa_next_number(cfa, false), 0);
    case CFA_DEFINE:
        cfa->rule.cfa_register = cfa_next_number(cfa, false);
        [[fallthrough]];
    case CFA_DEFINE_OFFSET:
        cfa->rule.cfa_offset = cfa_next_number(cfa, false);
        return true;
    case CFA_DEFINE_REGISTER:
        cfa->rule.cfa_register = cfa_next_number(cfa, false);
        return true;
    case CFA_REMEMBER:
        cfa->remembered = cfa->rule;
        return true;
    case CFA_RESTORE:
        cfa->rule = cfa->remembered;
        return true;
    default:
        return false;
    }
}

static long cfa_step([[maybe_unused]] __u32 turn, struct cfa_machine **context)
{
    struct cfa_machine *cfa = *context;
    if (cfa->next >= cfa->size || cfa->position > cfa->offset)
        return REPEAT_DONE;
    if (cfa_run_op(cfa))
        return REPEAT_AGAIN;
    cfa->rule.kind = UNWIND_UNSUPPORTED;
    return REPEAT_DONE;
}

/* Given ops, size, offset and epilog, sets `rule`. It holds up to `position`, if that is later. */
WALK_HELPER void cfa_run(struct cfa_machine *cfa)
{
    cfa->next = cfa->position = 0;
    cfa->rule = FRAMELESS_RULE;
    cfa->remembered = cfa->rule;
    if (cfa->size > CFA_OPS_LIMIT)
        cfa->rule.kind = UNWIND_UNSUPPORTED;
    else
        REPEAT(CFA_OPS_LIMIT, cfa_step, cfa);
}
