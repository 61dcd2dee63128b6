#include "symres/x86/string_code.h"

#include "symres/x86/decode.h"

enum {
    STRING_LENGTH = 16, /* the offset of MonoString.length */
};

static bool stores_length(const X86Instruction *instruction)
{
    const X86Operand *to = &instruction->operands[0];
    return instruction->operation == X86_MOVE && to->kind == X86_OPERAND_MEMORY &&
           to->value == STRING_LENGTH && to->size == sizeof(int32_t) &&
           to->index == X86_NO_REGISTER && to->reg != CPU_RSP;
}

static bool uses_any(const X86Instruction *instruction, const GArray *addresses)
{
    const X86Operand *global = x86_operand(instruction, X86_OPERAND_GLOBAL);
    for (guint i = 0; global && i < addresses->len; i++)
        if (g_array_index(addresses, uint64_t, i) == (uint64_t)global->value)
            return true;
    return false;
}

/* Goes straight on from a store of the length, while its register still holds the string. */
static bool find_test(const GArray *code, guint store, guint flag_use, ProbeSite *site)
{
    uint8_t string = x86_at(code, store)->operands[0].reg;
    for (guint i = store + 1; i < code->len; i++) {
        const X86Instruction *next = x86_at(code, i);
        if (next->operation == X86_JUMP_IF_ZERO || next->operation == X86_JUMP_IF_NOT_ZERO) {
            *site = (ProbeSite){
                next->address,
                {{.kind = PROBE_ARGUMENT_REGISTER, .reg = string, .size = sizeof(uint64_t)}}};
            return store < flag_use && flag_use < i;
        }
        if (next->written >> string & 1 || next->operation >= X86_JUMP)
            return false;
    }
    return false;
}

bool x86_read_string_allocator(const GArray *code, const GArray *flag_addresses, ProbeSite *site)
{
    guint uses = 0, flag_use = 0;
    for (guint i = 0; i < code->len; i++) {
        if (uses_any(x86_at(code, i), flag_addresses)) {
            uses++;
            flag_use = i;
        }
    }
    /* With a second test, some strings would go by unseen. */
    for (guint i = flag_use; uses == 1 && i-- > 0;)
        if (stores_length(x86_at(code, i)))
            return find_test(code, i, flag_use, site);
    return false;
}
