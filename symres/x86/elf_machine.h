/* What ELF calls this architecture and its relocations. */
#pragma once

#include <elf.h>

#define ELF_MACHINE_NAME "x86-64"

enum {
    ELF_MACHINE = EM_X86_64,
    ELF_RELOCATION_RELATIVE = R_X86_64_RELATIVE,
    ELF_RELOCATION_GOT = R_X86_64_GLOB_DAT,
    ELF_RELOCATION_INDIRECT = R_X86_64_IRELATIVE,
};
