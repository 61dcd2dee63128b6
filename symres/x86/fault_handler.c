/* Both functions copy a MonoContext into their frame, and hand it to mono_handle_exception. */
#include "symres/x86/fault_handler.h"

#include "symres/eh_frame.h"
#include "symres/x86/search.h"

enum {
    CONTEXT_SIZE = 392,
    CONTEXT_IP = 128,
    LARGEST_FRAME = CONTEXT_SIZE + 96,
    LARGEST_FUNCTION = 512,
};

static bool is_small(ElfFile *file, uint64_t address)
{
    AddressRange function;
    return eh_frame_function(file, address, &function) &&
           function.end - function.start <= LARGEST_FUNCTION;
}

bool x86_may_handle_faults(ElfFile *file, uint64_t address, struct unwind_rule rule)
{
    return rule.kind == UNWIND_REGISTER && rule.cfa_offset > CONTEXT_SIZE &&
           rule.cfa_offset <= LARGEST_FRAME && is_small(file, address);
}

static bool calls_handle_exception(ElfFile *file, const X86Instruction *at, const GArray *raisers)
{
    const X86Operand *target = &at->operands[0];
    if (at->operation != X86_CALL || target->kind != X86_OPERAND_IMMEDIATE ||
        !is_small(file, target->value))
        return false;
    g_autoptr(GArray) code = x86_decode_function(file, target->value);
    g_autoptr(GArray) callees = x86_callees(code);
    for (guint i = 0; i < callees->len; i++)
        if (address_ranges_start_at(raisers, g_array_index(callees, uint64_t, i)))
            return true;
    return false;
}

enum unwind_kind x86_fault_handler_kind(ElfFile *file, uint64_t address, const GArray *raisers)
{
    g_autoptr(GArray) code = x86_decode_function(file, address);
    guint call = 0;
    while (call < code->len && !calls_handle_exception(file, x86_at(code, call), raisers))
        call++;
    if (call == code->len)
        return UNWIND_REGISTER;
    /* The first argument of altstack_handle_and_restore is the context, */
    int64_t field;
    if (x86_accessor_field(code, &field) && field == CONTEXT_IP)
        return UNWIND_FAULT_CONTEXT;
    /* and that of handle_signal_exception is the exception. */
    uint8_t keeper = x86_argument_keeper(code);
    return keeper != X86_NO_REGISTER && x86_origin(code, call, CPU_RSI) == keeper ? UNWIND_FAULT
                                                                                  : UNWIND_REGISTER;
}
