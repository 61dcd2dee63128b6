/* Turns x86-64 call frame information (CFI) into unwind rules. */
#pragma once

#include "bpf/shared.h"

#include <elfutils/libdw.h>

/* The rule for `frame`, libdw's row at `address`. Lowers `end` if it changes within the row. */
struct unwind_rule cfi_rule(Dwarf_Frame *frame, uint64_t address, uint64_t *end);
