/* Source lines and inlined calls from a file's DWARF. */
#pragma once

#include "symres/elf_file.h"
#include "symres/proc.h"

typedef struct {
    const char *name; /* demangled; `file+0xstart` if stripped; nullptr if its bounds are unknown */
    const char *file; /* or nullptr */
    uint32_t line;    /* or 0 */
} NativeFrame;

typedef struct NativeLines NativeLines;

/* Loads the DWARF, keeping a reference to `file`. nullptr if there is none, or over 512 MB of it.
 */
NativeLines *native_lines_open(ElfFile *file, const Proc *proc);
void native_lines_free(NativeLines *lines);

/* As native_symbols_resolve, but leaves the first frame's name as it is. */
size_t native_lines_resolve(NativeLines *lines, uint64_t address, NativeFrame *frames,
                            size_t capacity);
