#include "symres/x86/atomic_counter.h"

#include "symres/x86/search.h"

enum {
    LOCK_PREFIX = 0xf0,
    LOOK_BACK = 8, /* instructions */
};

/* Moves `index` back to the last instruction before it that changes `reg`. */
static const X86Instruction *find_writer(const GArray *code, guint *index, uint8_t reg)
{
    for (guint steps = 0; *index > 0 && steps < 2 * LOOK_BACK && reg < CPU_REGISTERS; steps++)
        if (x86_at(code, --*index)->written >> reg & 1)
            return x86_at(code, *index);
    return nullptr;
}

/* Follows a memory operand of the instruction at `index` back to a global. */
static bool find_global(const GArray *code, guint index, X86Operand operand, AtomicCounter *counter)
{
    *counter = (AtomicCounter){};
    while (operand.kind == X86_OPERAND_MEMORY && operand.index == X86_NO_REGISTER) {
        const X86Instruction *writer = find_writer(code, &index, operand.reg);
        bool loads = writer && writer->operation == X86_MOVE && !counter->indirect;
        if (!writer || (!loads && writer->operation != X86_LEA))
            return false;
        if (counter->indirect)
            counter->address += operand.value;
        else
            counter->offset += operand.value;
        counter->indirect |= loads;
        operand = writer->operands[1];
    }
    counter->address += operand.value;
    return operand.kind == X86_OPERAND_GLOBAL;
}

bool x86_atomic_counter_before(ElfFile *file, uint64_t place, AtomicCounter *counter)
{
    g_autoptr(GArray) code = x86_decode_function(file, place);
    guint end = 0;
    while (end < code->len && x86_at(code, end)->address < place)
        end++;
    for (guint back = 1; back <= MIN(end, LOOK_BACK); back++) {
        guint i = end - back;
        const uint8_t *prefix = elf_file_bytes(file, x86_at(code, i)->address, 1);
        if (prefix && *prefix == LOCK_PREFIX)
            return find_global(code, i, x86_at(code, i)->operands[0], counter);
    }
    return false;
}
