/* The parts of unwinding that are particular to x86-64. */
#pragma once

#include "bpf/shared.h"

/* Below the stack pointer, where an epilog's rules still look for the registers it has popped. */
#define STACK_RED_ZONE 128

/* The rule on entry to any function, which holds throughout a stub that keeps no frame. */
#define FRAMELESS_RULE                                                                             \
    ((struct unwind_rule){.kind = UNWIND_REGISTER, .cfa_register = REG_SP, .cfa_offset = 8})

#define STACK_ALIGNMENT 16

/* From the CFA of an UNWIND_FAULT_CONTEXT frame, as mono_arch_handle_altstack_exception has it. */
#define FAULT_CONTEXT_SP 64
#define FAULT_CONTEXT_PC 160
#define FAULT_CONTEXT_GAP 560 /* to the frame that faulted */

/* A lazy PLT slot has pushed its index from this byte on. */
#define PLT_SLOT_SIZE 16
#define PLT_PUSHED_FROM 11

/* Where a ucontext keeps a register: uc_mcontext is at 40, in the order of struct sigcontext. */
static inline __u64 ucontext_offset(__u32 reg)
{
    /* One nibble for each register in DWARF's order, the lowest first. */
    const __u64 slots = 0x76543210fa89becd;
    return 40 + 8 * (reg == CPU_RIP ? 16 : slots >> (4 * (reg % 16)) & 0xf);
}
