/* The instruction sequences by which we know parts of an x86-64 Mono runtime and of its output. */
#pragma once

#include "symres/elf_file.h"
#include "symres/memory.h"

/* Where the file keeps the array of domains and its capacity. False if it does not say. */
bool mono_code_find_domains(ElfFile *file, uint64_t *domains, uint64_t *capacity);

/* The variable of `size` bytes that an exported getter returns, or 0. */
uint64_t mono_code_find_variable(ElfFile *file, const char *getter, uint8_t size);

/* The variable that points to the unwind cache, or 0 if this compiler's output is not known. */
uint64_t mono_code_find_unwind_cache(ElfFile *file);

/* Whether a compiled method's epilog starts at `address`, with `size` bytes of the method left. */
bool mono_code_is_epilog(Memory *memory, uint64_t address, size_t size);
