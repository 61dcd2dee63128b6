/* The x86-64 registers, in DWARF's numbering, which Mono's unwind ops use too. */
#pragma once

enum cpu_register {
    CPU_RAX,
    CPU_RDX,
    CPU_RCX,
    CPU_RBX,
    CPU_RSI,
    CPU_RDI,
    CPU_RBP,
    CPU_RSP,
    CPU_R8,
    CPU_R9,
    CPU_R10,
    CPU_R11,
    CPU_R12,
    CPU_R13,
    CPU_R14,
    CPU_R15,
    CPU_RIP,
    CPU_REGISTERS,

    REG_SP = CPU_RSP,
    REG_FP = CPU_RBP,
    REG_PC = CPU_RIP,
    /* The one other register that holds a CFA across a call: in ld.so's lazy binding stub. */
    REG_EXTRA = CPU_RBX,
};
