/* The procedure linkage table: the stubs through which a file calls other files' functions. */
#pragma once

#include "symres/elf_file.h"

enum {
    PLT_SLOT = 16,
    PLT_PUSH_START = 6, /* a lazy slot is `jmp *GOT(%rip); push $index; jmp header` */
    PLT_PUSH_END = 11,
};

/* If `address` is in a stub, gives the global offset table entry that the stub jumps through. */
bool plt_find_got_entry(ElfFile *file, uint64_t address, uint64_t *got_entry);
