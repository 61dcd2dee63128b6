/* The procedure linkage table: the stubs through which a file calls other files' functions. */
#pragma once

#include "bpf/unwind_x86_64.h"
#include "symres/elf_file.h"

enum {
    PLT_PUSH_START = 6 /* a lazy slot is `jmp *GOT(%rip); push $index; jmp header` */
};

/* If `address` is in a stub, gives the global offset table entry that the stub jumps through. */
bool plt_find_got_entry(ElfFile *file, uint64_t address, uint64_t *got_entry);
