/* Unwind rules for the code that the toolchain adds to a file, often with no CFI. */
#pragma once

#include "symres/elf_file.h"

typedef struct {
    AddressRange range;
    uint64_t function; /* the start of the one that it is part of */
    struct unwind_rule rule;
} BareCode;

/* Whether the file has CFI for `address`. */
typedef bool (*IsDescribed)(uint64_t address, const void *data);

/* As BareCode: the entry point, the PLT, and the stubs that run when it is loaded and unloaded. */
GArray *bare_code_find(ElfFile *file, IsDescribed is_described, const void *data);

/* The part that holds `address`, or nullptr. */
const BareCode *bare_code_at(const GArray *code, uint64_t address);
