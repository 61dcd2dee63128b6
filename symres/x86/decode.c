#include "symres/x86/decode.h"

#include <capstone/capstone.h>

enum {
    MAX_DECODED_BYTES = 256 * 1024, /* Mono's largest function, mono_method_to_ir, is half this */
    MAX_INSTRUCTION_SIZE = 15,
    /* The System V ABI lets a callee change these. */
    CALL_CLOBBERED = 1 << CPU_RAX | 1 << CPU_RCX | 1 << CPU_RDX | 1 << CPU_RSI | 1 << CPU_RDI |
                     1 << CPU_R8 | 1 << CPU_R9 | 1 << CPU_R10 | 1 << CPU_R11,
};

/* Entries are one more than the register, so that the rest of the table means none. */
#define PARTS(reg, a, b, c, d)                                                                     \
    [X86_REG_##a] = (reg) + 1, [X86_REG_##b] = (reg) + 1, [X86_REG_##c] = (reg) + 1,               \
    [X86_REG_##d] = (reg) + 1
#define NUMBERED(r) PARTS(CPU_##r, r, r##D, r##W, r##B)

static const uint8_t registers[X86_REG_ENDING] = {
    PARTS(CPU_RAX, RAX, EAX, AX, AL),
    PARTS(CPU_RBX, RBX, EBX, BX, BL),
    PARTS(CPU_RCX, RCX, ECX, CX, CL),
    PARTS(CPU_RDX, RDX, EDX, DX, DL),
    PARTS(CPU_RSI, RSI, ESI, SI, SIL),
    PARTS(CPU_RDI, RDI, EDI, DI, DIL),
    PARTS(CPU_RBP, RBP, EBP, BP, BPL),
    PARTS(CPU_RSP, RSP, ESP, SP, SPL),
    NUMBERED(R8),
    NUMBERED(R9),
    NUMBERED(R10),
    NUMBERED(R11),
    NUMBERED(R12),
    NUMBERED(R13),
    NUMBERED(R14),
    NUMBERED(R15),
    [X86_REG_AH] = CPU_RAX + 1,
    [X86_REG_BH] = CPU_RBX + 1,
    [X86_REG_CH] = CPU_RCX + 1,
    [X86_REG_DH] = CPU_RDX + 1,
};

static const uint8_t operations[X86_INS_ENDING] = {
    [X86_INS_MOV] = X86_MOVE,        [X86_INS_MOVABS] = X86_MOVE,
    [X86_INS_MOVZX] = X86_MOVE,      [X86_INS_MOVSX] = X86_MOVE,
    [X86_INS_MOVSXD] = X86_MOVE,     [X86_INS_LEA] = X86_LEA,
    [X86_INS_ADD] = X86_ADD,         [X86_INS_SUB] = X86_SUB,
    [X86_INS_AND] = X86_AND,         [X86_INS_XOR] = X86_XOR,
    [X86_INS_CMP] = X86_COMPARE,     [X86_INS_TEST] = X86_TEST,
    [X86_INS_PUSH] = X86_PUSH,       [X86_INS_POP] = X86_POP,
    [X86_INS_NOP] = X86_NOP,         [X86_INS_ENDBR64] = X86_NOP,
    [X86_INS_CALL] = X86_CALL,       [X86_INS_JMP] = X86_JUMP,
    [X86_INS_JE] = X86_JUMP_IF_ZERO, [X86_INS_JNE] = X86_JUMP_IF_NOT_ZERO,
    [X86_INS_RET] = X86_RETURN,      [X86_INS_UD2] = X86_TRAP,
    [X86_INS_HLT] = X86_TRAP,        [X86_INS_INT3] = X86_TRAP,
};

typedef struct {
    csh handle;
    cs_insn *scratch;
} Decoder;

static void decoder_free(void *data)
{
    Decoder *decoder = data;
    cs_free(decoder->scratch, 1);
    cs_close(&decoder->handle);
    g_free(decoder);
}

/* One for each thread, because Capstone builds an index of its instructions for each handle. */
static Decoder *thread_decoder(void)
{
    static GPrivate key = G_PRIVATE_INIT(decoder_free);
    Decoder *decoder = g_private_get(&key);
    if (!decoder) {
        decoder = g_new(Decoder, 1);
        cs_err error = cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle);
        if (error != CS_ERR_OK)
            g_error("cannot start Capstone: %s", cs_strerror(error));
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->scratch = cs_malloc(decoder->handle);
        g_private_set(&key, decoder);
    }
    return decoder;
}

static uint8_t general_register(unsigned reg)
{
    return reg < X86_REG_ENDING && registers[reg] ? registers[reg] - 1 : X86_NO_REGISTER;
}

static X86Operand convert_operand(const cs_insn *raw, const cs_x86_op *from)
{
    X86Operand operand = {.reg = X86_NO_REGISTER, .index = X86_NO_REGISTER, .size = from->size};
    if (from->type == X86_OP_REG) {
        operand.kind = X86_OPERAND_REGISTER;
        operand.reg = general_register(from->reg);
    } else if (from->type == X86_OP_IMM) {
        operand.kind = X86_OPERAND_IMMEDIATE;
        operand.value = from->imm;
    } else if (from->type == X86_OP_MEM) {
        operand.reg = general_register(from->mem.base);
        operand.index = general_register(from->mem.index);
        operand.scale = from->mem.scale;
        operand.value = from->mem.disp;
        if (from->mem.base == X86_REG_RIP)
            operand.value = raw->address + raw->size + from->mem.disp;
        operand.kind = from->mem.segment == X86_REG_FS  ? X86_OPERAND_THREAD
                       : operand.reg == X86_NO_REGISTER ? X86_OPERAND_GLOBAL
                                                        : X86_OPERAND_MEMORY;
    }
    return operand;
}

static uint32_t written_registers(csh handle, const cs_insn *raw)
{
    if (raw->id == X86_INS_CALL)
        return CALL_CLOBBERED;
    /* Capstone 4 takes `test eax, imm` for a write, and `cmpxchg` for none. */
    if (raw->id == X86_INS_TEST)
        return 0;
    uint32_t mask = raw->id == X86_INS_CMPXCHG ? 1 << CPU_RAX : 0;
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    cs_regs_access(handle, raw, read, &read_count, written, &written_count);
    for (unsigned i = 0; i < written_count; i++)
        mask |= 1U << general_register(written[i]);
    return mask & ~(1U << X86_NO_REGISTER);
}

/* Code built with -fno-plt calls exported functions, even its own, as `call *slot(%rip)`. */
static void resolve_got_call(ElfFile *file, X86Instruction *call)
{
    X86Operand *target = &call->operands[0];
    AddressRange got;
    if ((call->operation != X86_CALL && call->operation != X86_JUMP) ||
        target->kind != X86_OPERAND_GLOBAL || target->index != X86_NO_REGISTER ||
        !elf_file_section(file, ".got", &got) || !address_range_holds(got, target->value))
        return;
    uint64_t function = 0;
    elf_file_pointer(file, target->value, &function);
    target->kind = function ? X86_OPERAND_IMMEDIATE : X86_OPERAND_IMPORT;
    target->value = function;
    call->through_got = true;
}

static bool decode_bytes(ElfFile *file, const uint8_t *bytes, size_t size, uint64_t address,
                         X86Instruction *out)
{
    const Decoder *decoder = thread_decoder();
    cs_insn *raw = decoder->scratch;
    if (!cs_disasm_iter(decoder->handle, &bytes, &size, &address, raw))
        return false;
    *out = (X86Instruction){
        .address = raw->address,
        .size = raw->size,
        .operation = raw->id < X86_INS_ENDING ? operations[raw->id] : X86_OTHER,
        .written = written_registers(decoder->handle, raw),
    };
    if (out->operation == X86_OTHER && cs_insn_group(decoder->handle, raw, CS_GRP_JUMP))
        out->operation = X86_JUMP_IF_OTHER;
    const cs_x86 *detail = &raw->detail->x86;
    for (size_t i = 0; i < MIN(detail->op_count, G_N_ELEMENTS(out->operands)); i++)
        out->operands[i] = convert_operand(raw, &detail->operands[i]);
    resolve_got_call(file, out);
    return true;
}

bool x86_decode_one(ElfFile *file, uint64_t address, X86Instruction *instruction)
{
    for (size_t size = MAX_INSTRUCTION_SIZE; size > 0; size--) {
        const uint8_t *bytes = elf_file_bytes(file, address, size);
        if (bytes)
            return decode_bytes(file, bytes, size, address, instruction);
    }
    return false;
}

GArray *x86_decode(ElfFile *file, AddressRange range)
{
    GArray *code = g_array_new(false, false, sizeof(X86Instruction));
    size_t size = range.end > range.start ? MIN(range.end - range.start, MAX_DECODED_BYTES) : 0;
    const uint8_t *bytes = size ? elf_file_bytes(file, range.start, size) : nullptr;
    X86Instruction next;
    for (size_t at = 0;
         bytes && at < size && decode_bytes(file, bytes + at, size - at, range.start + at, &next);
         at += next.size)
        g_array_append_val(code, next);
    return code;
}

GArray *x86_decode_export(ElfFile *file, const char *name)
{
    AddressRange range;
    return x86_decode(file, elf_file_export(file, name, &range) ? range : (AddressRange){});
}

const X86Operand *x86_operand(const X86Instruction *instruction, X86OperandKind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(instruction->operands); i++)
        if (instruction->operands[i].kind == kind)
            return &instruction->operands[i];
    return nullptr;
}

static GArray *address_array_new(void)
{
    return g_array_new(false, false, sizeof(uint64_t));
}

GArray *x86_globals(const GArray *code)
{
    GArray *globals = address_array_new();
    for (guint i = 0; i < code->len; i++) {
        const X86Operand *global = x86_operand(x86_at(code, i), X86_OPERAND_GLOBAL);
        /* A bare scaled index, as in `lea rax, [rdi * 8]`, names nothing. */
        if (global && global->value != 0)
            g_array_append_val(globals, global->value);
    }
    return globals;
}

uint64_t x86_first_global(const GArray *code)
{
    g_autoptr(GArray) globals = x86_globals(code);
    return globals->len ? g_array_index(globals, uint64_t, 0) : 0;
}

GArray *x86_callees(const GArray *code)
{
    GArray *callees = address_array_new();
    for (guint i = 0; i < code->len; i++) {
        const X86Instruction *instruction = x86_at(code, i);
        uint64_t target = instruction->operands[0].value;
        bool leaves =
            target < x86_at(code, 0)->address || target > x86_at(code, code->len - 1)->address;
        if (instruction->operands[0].kind == X86_OPERAND_IMMEDIATE &&
            (instruction->operation == X86_CALL || (instruction->operation == X86_JUMP && leaves)))
            g_array_append_val(callees, target);
    }
    return callees;
}

bool x86_accessor_field(const GArray *code, int64_t *displacement)
{
    uint32_t holders = 1 << CPU_RDI;
    for (guint i = 0; i < code->len; i++) {
        const X86Instruction *instruction = x86_at(code, i);
        const X86Operand *source = &instruction->operands[1];
        bool moves = instruction->operation == X86_MOVE;
        bool from_holder = holders >> source->reg & 1;
        if ((moves || instruction->operation == X86_LEA) && from_holder &&
            source->kind == X86_OPERAND_MEMORY && source->index == X86_NO_REGISTER) {
            *displacement = source->value;
            return true;
        }
        holders &= ~instruction->written;
        if (moves && from_holder && source->kind == X86_OPERAND_REGISTER && source->size == 8)
            holders |= instruction->written;
    }
    return false;
}

bool x86_is_steady(const GArray *code, uint8_t reg)
{
    unsigned writes = 0;
    for (guint i = 0; i < code->len; i++)
        writes += x86_at(code, i)->operation != X86_POP && x86_at(code, i)->written >> reg & 1;
    return X86_PRESERVED >> reg & 1 && writes == 1;
}

uint8_t x86_argument_keeper(const GArray *code)
{
    for (guint i = 0; i < code->len && !(x86_at(code, i)->written >> CPU_RDI & 1); i++) {
        const X86Instruction *at = x86_at(code, i);
        if (at->operation == X86_MOVE && at->operands[1].kind == X86_OPERAND_REGISTER &&
            at->operands[1].reg == CPU_RDI && at->operands[0].kind == X86_OPERAND_REGISTER &&
            x86_is_steady(code, at->operands[0].reg))
            return at->operands[0].reg;
    }
    return X86_NO_REGISTER;
}

uint8_t x86_origin(const GArray *code, guint index, uint8_t reg)
{
    while (index-- > 0) {
        const X86Instruction *at = x86_at(code, index);
        if (at->written >> reg & 1)
            return at->operation == X86_LEA || (at->operation == X86_MOVE &&
                                                at->operands[1].kind == X86_OPERAND_REGISTER)
                       ? at->operands[1].reg
                       : X86_NO_REGISTER;
    }
    return X86_NO_REGISTER;
}
