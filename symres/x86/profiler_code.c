#include "symres/x86/profiler_code.h"

#include "symres/x86/decode.h"

bool x86_read_callback_setter(const GArray *code, int64_t *slot, uint64_t *counter)
{
    *counter = x86_first_global(code);
    if (!*counter)
        return false;
    for (guint i = 0; i < code->len; i++) {
        const X86Instruction *at = x86_at(code, i);
        /* 128 is added by subtracting -128, which fits in a byte. */
        if ((at->operation == X86_ADD || at->operation == X86_SUB) && at->written >> CPU_RDI & 1 &&
            at->operands[1].kind == X86_OPERAND_IMMEDIATE) {
            int64_t amount = (int32_t)at->operands[1].value;
            *slot = at->operation == X86_ADD ? amount : -amount;
            return true;
        }
    }
    return x86_accessor_field(code, slot);
}

bool x86_read_event_raiser(const GArray *code, int64_t *slot, uint64_t *state)
{
    int64_t loaded_from[X86_NO_REGISTER + 1] = {};
    for (guint i = 0; i < code->len; i++) {
        const X86Instruction *at = x86_at(code, i);
        const X86Operand *to = &at->operands[0], *from = &at->operands[1];
        if (to->kind != X86_OPERAND_REGISTER)
            continue;
        if (at->operation == X86_CALL) {
            *slot = loaded_from[to->reg];
            *state = x86_first_global(code);
            return *slot > 0 && *state;
        }
        if (at->operation == X86_MOVE)
            loaded_from[to->reg] = from->kind == X86_OPERAND_MEMORY ? from->value : 0;
    }
    return false;
}
