/*
 * Mono turns a null dereference or a division by zero into a throw. Its signal handler moves the
 * stack pointer down, fakes a call from the faulting instruction to one of two functions, and
 * returns. Their CFI does not say so, and would lead into stale words.
 */
#pragma once

#include "symres/elf_file.h"

/* A quick test that few of the runtime's functions pass. `rule` is that at `address`. */
bool x86_may_handle_faults(ElfFile *file, uint64_t address, struct unwind_rule rule);

/* The kind of the rule at such an address. `raisers` are the AddressRanges of the functions that
 * raise exception_throw. */
enum unwind_kind x86_fault_handler_kind(ElfFile *file, uint64_t address, const GArray *raisers);
