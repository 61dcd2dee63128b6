/*
 * Reads a file's x86-64 code, to learn from a stripped binary what its symbols would have said.
 * All addresses are the file's own. Every array is the caller's, never nullptr, and empty when the
 * file holds no answer.
 */
#pragma once

#include "symres/elf_file.h"

/* In a register field: none, or one that is not general-purpose. */
#define X86_NO_REGISTER CPU_REGISTERS

/* A bit for each register that a call leaves as it was. */
enum {
    X86_PRESERVED =
        1 << CPU_RBX | 1 << CPU_RBP | 1 << CPU_R12 | 1 << CPU_R13 | 1 << CPU_R14 | 1 << CPU_R15,
};

typedef enum {
    X86_OTHER,
    X86_MOVE, /* also with zero or sign extension */
    X86_LEA,
    X86_ADD,
    X86_SUB,
    X86_AND,
    X86_XOR,
    X86_COMPARE,
    X86_TEST,
    X86_PUSH,
    X86_POP,
    X86_NOP, /* also endbr64 */
    X86_CALL,
    X86_JUMP,
    X86_JUMP_IF_ZERO,
    X86_JUMP_IF_NOT_ZERO,
    X86_JUMP_IF_OTHER,
    X86_RETURN,
    X86_TRAP, /* ud2, hlt, int3 */
} X86Operation;

typedef enum {
    X86_OPERAND_NONE,
    X86_OPERAND_REGISTER,
    X86_OPERAND_IMMEDIATE, /* value; for a call or jump, its target */
    X86_OPERAND_MEMORY,    /* [reg + index * scale + value] */
    X86_OPERAND_GLOBAL,    /* the same with no `reg`: rip-relative or absolute, resolved in value */
    X86_OPERAND_THREAD,    /* fs:[reg + index * scale + value] */
    X86_OPERAND_IMPORT,    /* the target of a call or jump, in another file */
} X86OperandKind;

typedef struct {
    int64_t value;
    uint8_t kind;       /* X86OperandKind */
    uint8_t reg, index; /* enum cpu_register, whichever part of it is named, or X86_NO_REGISTER */
    uint8_t scale;
    uint8_t size; /* in bytes */
} X86Operand;

typedef struct {
    uint64_t address;
    X86Operand operands[2]; /* the destination first; a third is dropped */
    uint32_t written;       /* a bit for each register changed; for a call, all that may be */
    uint8_t size;
    uint8_t operation; /* X86Operation */
    bool through_got;  /* an indirect call or jump, shown as if it were direct */
} X86Instruction;

#define x86_at(code, i) (&g_array_index(code, X86Instruction, i))

/* ---- Decoding ---- */

bool x86_decode_one(ElfFile *file, uint64_t address, X86Instruction *instruction);

/* X86Instruction in address order, up to the first that is invalid. At most 256 KB are read. */
GArray *x86_decode(ElfFile *file, AddressRange range);
GArray *x86_decode_export(ElfFile *file, const char *name);

/* ---- Questions about decoded code ---- */

/* The instruction's first operand of this kind, or nullptr. */
const X86Operand *x86_operand(const X86Instruction *instruction, X86OperandKind kind);

/* As uint64_t, in order and with repeats: the address of each global that is used. */
GArray *x86_globals(const GArray *code);
uint64_t x86_first_global(const GArray *code); /* or 0 */

/* As uint64_t, in order: the target of each direct call, and of each jump that leaves `code`. */
GArray *x86_callees(const GArray *code);

/* The displacement of the first load from, or address taken within, what the first argument
 * points to: the field that an accessor gives. The pointer is followed through registers. */
bool x86_accessor_field(const GArray *code, int64_t *displacement);

/* Whether `reg` is preserved by calls, and set at only one place until it is restored. */
bool x86_is_steady(const GArray *code, uint8_t reg);

/* The steady register in which a function keeps its first argument, or X86_NO_REGISTER. */
uint8_t x86_argument_keeper(const GArray *code);

/* The register from which `reg` was last copied or derived, since the call before `index`. */
uint8_t x86_origin(const GArray *code, guint index, uint8_t reg);
