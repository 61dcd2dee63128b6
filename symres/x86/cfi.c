#include "symres/x86/cfi.h"

#include "bpf/unwind_x86_64.h"

#include <dwarf.h>
#include <glib.h>

enum {
    WORD = 8
};

static const struct unwind_rule UNSUPPORTED = {.kind = UNWIND_UNSUPPORTED};

static struct unwind_rule based_on(enum unwind_kind kind, Dwarf_Word reg, Dwarf_Sword offset)
{
    if (reg >= CPU_REGISTERS || offset != (int32_t)offset)
        return UNSUPPORTED;
    return (struct unwind_rule){.kind = kind, .cfa_register = reg, .cfa_offset = offset};
}

/* The linker's expression for a PLT: rsp + 8 + (((rip & 15) >= PUSH_END) << 3). */
static bool is_plt_expression(const Dwarf_Op *ops, size_t count, unsigned *push_end)
{
    enum {
        THRESHOLD = 4
    };
    static const uint8_t atoms[] = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
                                    DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};
    if (count != G_N_ELEMENTS(atoms) || ops[0].number != WORD)
        return false;
    for (size_t i = 0; i < count; i++)
        if (i != THRESHOLD && ops[i].atom != atoms[i])
            return false;
    *push_end = ops[THRESHOLD].atom - DW_OP_lit0;
    return *push_end < PLT_SLOT_SIZE;
}

static struct unwind_rule plt_rule(unsigned push_end, uint64_t address, uint64_t *end)
{
    if (push_end == PLT_PUSHED_FROM)
        return based_on(UNWIND_PLT, REG_SP, WORD);
    /* Slots that begin with endbr64 push elsewhere, so each half gets a plain rule. */
    bool pushed = address % PLT_SLOT_SIZE >= push_end;
    *end = MIN(*end, address - address % PLT_SLOT_SIZE + (pushed ? PLT_SLOT_SIZE : push_end));
    return based_on(UNWIND_REGISTER, REG_SP, pushed ? 2 * WORD : WORD);
}

static struct unwind_rule cfa_rule(Dwarf_Frame *frame, uint64_t address, uint64_t *end)
{
    Dwarf_Op *ops;
    size_t count;
    unsigned push_end;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0)
        return UNSUPPORTED;
    if (count == 1 && ops[0].atom == DW_OP_bregx)
        return based_on(UNWIND_REGISTER, ops[0].number, ops[0].number2);
    if (count == 2 && ops[1].atom == DW_OP_deref)
        return based_on(UNWIND_INDIRECT, ops[0].atom - DW_OP_breg0, ops[0].number);
    if (is_plt_expression(ops, count, &push_end))
        return plt_rule(push_end, address, end);
    return UNSUPPORTED;
}

typedef struct {
    enum {
        SAVED_UNDEFINED,
        SAVED_UNCHANGED,
        SAVED_FROM_CFA,
        SAVED_AT_FP,
        SAVED_ELSEWHERE
    } how;
    int16_t offset; /* 0 unless SAVED_FROM_CFA */
} Saved;

static Saved find_saved(Dwarf_Frame *frame, enum cpu_register reg)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, reg, storage, &ops, &count) != 0)
        return (Saved){.how = SAVED_ELSEWHERE};
    if (count == 0)
        return (Saved){.how = ops ? SAVED_UNDEFINED : SAVED_UNCHANGED};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        Dwarf_Sword offset = ops[1].number;
        if (ops[1].atom == DW_OP_plus_uconst && offset == (int16_t)offset && offset % WORD == 0)
            return (Saved){SAVED_FROM_CFA, offset};
        if (ops[1].atom == DW_OP_breg0 + REG_FP && offset == 0)
            return (Saved){.how = SAVED_AT_FP};
    }
    return (Saved){.how = SAVED_ELSEWHERE};
}

struct unwind_rule cfi_rule(Dwarf_Frame *frame, uint64_t address, uint64_t *end)
{
    bool signal;
    dwarf_frame_info(frame, nullptr, nullptr, &signal);
    if (signal)
        return (struct unwind_rule){.kind = UNWIND_SIGNAL};
    Saved return_address = find_saved(frame, REG_PC), fp = find_saved(frame, REG_FP);
    if (return_address.how == SAVED_UNDEFINED)
        return (struct unwind_rule){.kind = UNWIND_ROOT};

    struct unwind_rule rule = cfa_rule(frame, address, end);
    if (rule.kind == UNWIND_UNSUPPORTED || return_address.offset != -WORD ||
        fp.how == SAVED_ELSEWHERE)
        return UNSUPPORTED;
    rule.saved_fp = fp.offset;
    rule.saved_extra = find_saved(frame, REG_EXTRA).offset;
    /* GCC leaves this rule standing at a realigning function's `ret`, after rbp is popped. */
    if (fp.how == SAVED_AT_FP && rule.cfa_register != REG_SP)
        rule.saved_fp = UNWIND_SAVED_AT_FP;
    return rule;
}
