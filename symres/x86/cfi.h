/* Turns x86-64 call frame information (CFI) into unwind rules, and supplies what linkers omit. */
#pragma once

#include "symres/elf_file.h"

#include <elfutils/libdw.h>

/* The rule for `frame`, libdw's row at `address`. Lowers `end` if it changes within the row. */
struct unwind_rule cfi_rule(Dwarf_Frame *frame, uint64_t address, uint64_t *end);

/* Code that the toolchain adds, often with no CFI: the entry point and the PLT. */
typedef struct {
    AddressRange range;
    struct unwind_rule rule;
} BareCode;

enum {
    BARE_CODE_MAX = 4
};

size_t cfi_find_bare_code(ElfFile *file, uint64_t entry_point, BareCode found[BARE_CODE_MAX]);
