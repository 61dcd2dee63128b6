/*
 * Finds `if (counter) callee(arguments)` in compiled code, and says where the arguments are at the
 * conditional jump, which runs whether or not the call does.
 */
#pragma once

#include "symres/elf_file.h"

/* A 32-bit variable. Code names its address, or its offset in the structure at `base`. */
typedef struct {
    uint64_t address, base;
} X86Counter;

typedef struct {
    uint64_t jump; /* conditional */
    uint64_t call; /* or a tail jump */
    /* Of kind PROBE_ARGUMENT_NONE where the value is only computed after the jump. */
    struct probe_argument arguments[PROBE_ARGUMENTS];
} X86GuardedCall;

/* Appends an X86GuardedCall for each way from such a jump in `function` to a call. Of several
 * from one jump, the first has the arguments that hold whichever is taken. */
void x86_find_guarded_calls(ElfFile *file, AddressRange function, X86Counter counter,
                            uint64_t callee, GArray *found);

typedef struct {
    uint64_t address, callee;
} X86Call;

/* As X86Call, in order: the direct calls and jumps from outside `callees` to within it. */
GArray *x86_find_calls(ElfFile *file, AddressRange callees);
