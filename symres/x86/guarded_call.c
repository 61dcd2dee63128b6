/*
 * The functions that hold these calls are among Mono's largest, so they are not decoded whole.
 * Their bytes are searched for the counter's displacement, and decoding starts there. A place
 * counts only if it decodes to a test of the counter and a path from there to the callee, which
 * bytes from the middle of other instructions do not do.
 */
#include "symres/x86/guarded_call.h"

#include "symres/x86/search.h"

#include <string.h>

enum {
    MAX_FUNCTION_SIZE = 1024 * 1024,
    MAX_CANDIDATES = 256, /* in one function; Mono 5.14 has 6 */
    MAX_STEPS_TO_JUMP = 12,
    MAX_STEPS_TO_CALL = 40,
    MAX_BRANCHES = 3, /* on the way to the call */
    /* Before a displacement come an opcode and ModRM, and perhaps REX and SIB. */
    MIN_BYTES_BEFORE = 2,
    MAX_BYTES_BEFORE = 4,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_TWO_BYTE = 0x0f,
    OPCODE_JUMP_IF = 0x80, /* with the condition in its low four bits */
};

typedef struct probe_argument Value;

static const uint8_t argument_registers[PROBE_ARGUMENTS] = {CPU_RDI, CPU_RSI, CPU_RDX, CPU_RCX};

/* What each register holds, in terms of the registers and memory at the conditional jump. */
typedef struct {
    uint64_t jump;
    Value registers[X86_NO_REGISTER + 1];
    Value stores[MAX_STEPS_TO_CALL]; /* addresses that no longer hold what they did */
    unsigned store_count, steps, branches;
} Machine;

static bool reads_counter(const X86Instruction *instruction, X86Counter counter)
{
    const X86Operand *operand = &instruction->operands[instruction->operation == X86_MOVE];
    uint64_t base = operand->kind == X86_OPERAND_MEMORY ? counter.base : 0;
    return (instruction->operation == X86_MOVE || instruction->operation == X86_COMPARE) &&
           (operand->kind == X86_OPERAND_MEMORY || operand->kind == X86_OPERAND_GLOBAL) &&
           operand->index == X86_NO_REGISTER && operand->size == sizeof(int32_t) &&
           base + operand->value == counter.address;
}

static Value address_of(const Machine *machine, const X86Operand *operand)
{
    Value base = machine->registers[operand->reg];
    if (operand->kind == X86_OPERAND_GLOBAL)
        base = (Value){.kind = PROBE_ARGUMENT_REGISTER, .reg = REG_PC, .value = -machine->jump};
    if (base.kind != PROBE_ARGUMENT_REGISTER || operand->index != X86_NO_REGISTER ||
        operand->kind == X86_OPERAND_THREAD)
        return (Value){};
    base.value = (uint64_t)base.value + operand->value;
    return base;
}

static Value value_of(const Machine *machine, const X86Operand *operand)
{
    if (operand->kind == X86_OPERAND_IMMEDIATE)
        return (Value){.kind = PROBE_ARGUMENT_CONSTANT, .value = operand->value};
    if (operand->size < sizeof(int32_t))
        return (Value){};
    if (operand->kind == X86_OPERAND_REGISTER)
        return machine->registers[operand->reg];
    Value value = address_of(machine, operand);
    for (unsigned i = 0; i < machine->store_count; i++)
        if (machine->stores[i].reg == value.reg && machine->stores[i].value == value.value)
            return (Value){};
    if (value.kind != PROBE_ARGUMENT_NONE)
        value.kind = PROBE_ARGUMENT_MEMORY;
    return value;
}

static void execute(Machine *machine, const X86Instruction *instruction)
{
    const X86Operand *to = &instruction->operands[0], *from = &instruction->operands[1];
    Value result = {};
    if (instruction->operation == X86_MOVE && to->kind != X86_OPERAND_REGISTER)
        machine->stores[machine->store_count++] = address_of(machine, to);
    else if (instruction->operation == X86_MOVE)
        result = value_of(machine, from);
    else if (instruction->operation == X86_LEA)
        result = address_of(machine, from);
    else if (instruction->operation == X86_XOR && from->kind == X86_OPERAND_REGISTER &&
             from->reg == to->reg)
        result.kind = PROBE_ARGUMENT_CONSTANT;
    for (unsigned reg = 0; reg < CPU_REGISTERS; reg++)
        if (instruction->written >> reg & 1)
            machine->registers[reg] = to->size >= sizeof(int32_t) ? result : (Value){};
}

static bool tests_zero_flag(const X86Instruction *instruction)
{
    return instruction->operation == X86_JUMP_IF_ZERO ||
           instruction->operation == X86_JUMP_IF_NOT_ZERO;
}

/* Where control goes next, given the zero flag; 0 if that cannot be told. */
static uint64_t successor(const X86Instruction *instruction, bool zero)
{
    const X86Operand *target = &instruction->operands[0];
    uint8_t operation = instruction->operation;
    if (operation == X86_JUMP || operation == (zero ? X86_JUMP_IF_ZERO : X86_JUMP_IF_NOT_ZERO))
        return target->kind == X86_OPERAND_IMMEDIATE ? target->value : 0;
    if (operation == X86_RETURN || operation == X86_TRAP || operation == X86_JUMP_IF_OTHER)
        return 0;
    return instruction->address + instruction->size;
}

/* From the instruction that reads the counter to the jump that depends on it. */
static bool find_jump(ElfFile *file, const X86Instruction *read, X86Instruction *at)
{
    uint8_t holder = read->operands[0].reg;
    bool tested = read->operation == X86_COMPARE;
    *at = *read;
    for (unsigned step = 0; step < MAX_STEPS_TO_JUMP; step++) {
        if (!x86_decode_one(file, successor(at, false), at))
            return false;
        if (tests_zero_flag(at))
            return tested;
        if (at->operation == X86_TEST || at->operation == X86_COMPARE)
            tested = at->operands[0].kind == X86_OPERAND_REGISTER && at->operands[0].reg == holder;
        else if (!tested && at->written >> holder & 1)
            return false;
    }
    return false;
}

typedef struct {
    ElfFile *file;
    X86Counter counter;
    uint64_t callee;
    GArray *found;
} Search;

static void add_call(const Search *search, const Machine *machine, uint64_t address)
{
    X86GuardedCall call = {.jump = machine->jump, .call = address};
    for (unsigned i = 0; i < PROBE_ARGUMENTS; i++)
        call.arguments[i] = machine->registers[argument_registers[i]];
    g_array_append_val(search->found, call);
}

/*
 * Follows the path on which the counter is not zero. A further branch on it computes some other
 * argument, and each side may have its own copy of the call. The unequal side comes first, since
 * on the other the compiler may put the constant for the variable; but the stack protector's
 * check must come out equal.
 */
static bool follow(const Search *search, Machine machine, uint64_t next)
{
    bool canary = false;
    X86Instruction at;
    /* A second look at the counter is the call's own guard, and this was an outer one. */
    while (machine.steps++ < MAX_STEPS_TO_CALL && x86_decode_one(search->file, next, &at) &&
           !reads_counter(&at, search->counter)) {
        if (at.operands[0].kind == X86_OPERAND_IMMEDIATE &&
            (uint64_t)at.operands[0].value == search->callee && at.operation != X86_PUSH) {
            add_call(search, &machine, at.address);
            return true;
        }
        if (tests_zero_flag(&at) && !canary) {
            if (machine.branches++ == MAX_BRANCHES ||
                !follow(search, machine, successor(&at, false)))
                return false;
            follow(search, machine, successor(&at, true));
            return true;
        }
        execute(&machine, &at);
        next = successor(&at, canary);
        canary = !tests_zero_flag(&at) && (canary || x86_operand(&at, X86_OPERAND_THREAD));
    }
    return false;
}

static void follow_jump(const Search *search, const X86Instruction *jump)
{
    Machine machine = {.jump = jump->address};
    for (unsigned reg = 0; reg < REG_PC; reg++)
        machine.registers[reg] = (Value){.kind = PROBE_ARGUMENT_REGISTER, .reg = reg};
    uint64_t next = successor(jump, false);
    if (next == search->callee)
        add_call(search, &machine, jump->address);
    else
        follow(search, machine, next);
}

static void try_displacement(const Search *search, uint64_t place)
{
    for (unsigned before = MIN_BYTES_BEFORE; before <= MAX_BYTES_BEFORE; before++) {
        X86Instruction read, jump;
        if (x86_decode_one(search->file, place - before, &read) &&
            reads_counter(&read, search->counter) && find_jump(search->file, &read, &jump)) {
            follow_jump(search, &jump);
            return;
        }
    }
}

void x86_find_guarded_calls(ElfFile *file, AddressRange function, X86Counter counter,
                            uint64_t callee, GArray *found)
{
    size_t size = MIN(function.end - function.start, MAX_FUNCTION_SIZE);
    const uint8_t *bytes = elf_file_bytes(file, function.start, size);
    const Search search = {file, counter, callee, found};
    unsigned candidates = 0;
    for (size_t i = 0; bytes && i + sizeof(int32_t) <= size && candidates < MAX_CANDIDATES; i++) {
        int32_t word;
        memcpy(&word, bytes + i, sizeof word);
        uint64_t place = function.start + i;
        /* In `cmp [rip + word], 0` one more byte comes before the next instruction. */
        bool relative = counter.address - (place + sizeof word + word) <= 1;
        if (!relative && counter.base + word != counter.address)
            continue;
        candidates++;
        try_displacement(&search, place);
    }
}

GArray *x86_find_calls(ElfFile *file, AddressRange callees)
{
    GArray *calls = g_array_new(false, false, sizeof(X86Call));
    g_autoptr(GArray) places = x86_find_mentions(file, callees);
    for (guint i = 0; i < places->len; i++) {
        uint64_t place = g_array_index(places, uint64_t, i);
        const uint8_t *bytes = elf_file_bytes(file, place - 2, 2 + sizeof(int32_t));
        if (!bytes || (place >= callees.start && place < callees.end))
            continue;
        int32_t distance;
        memcpy(&distance, bytes + 2, sizeof distance);
        X86Call call = {place - 1, place + sizeof distance + distance};
        bool conditional = bytes[0] == OPCODE_TWO_BYTE && (bytes[1] & 0xf0) == OPCODE_JUMP_IF;
        call.address -= conditional;
        if ((conditional || bytes[1] == OPCODE_CALL || bytes[1] == OPCODE_JUMP) &&
            call.callee >= callees.start && call.callee < callees.end)
            g_array_append_val(calls, call);
    }
    return calls;
}
