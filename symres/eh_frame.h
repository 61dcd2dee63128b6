/* A file's function bounds and unwind rules. */
#pragma once

#include "symres/elf_file.h"

/* The bounds of the function that holds `address`. Without CFI, its end may come early. */
bool eh_frame_function(ElfFile *file, uint64_t address, AddressRange *range);

/* Every function in .eh_frame, in order of address. False for a damaged entry. */
size_t eh_frame_function_count(ElfFile *file);
bool eh_frame_function_at(ElfFile *file, size_t index, AddressRange *range);

/* The rule at `address`, UNWIND_NONE in a gap, and in `end` where it stops holding (> address). */
struct unwind_rule eh_frame_rule(ElfFile *file, uint64_t address, uint64_t *end);
