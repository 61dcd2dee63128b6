/* Finds the file that holds the symbols and DWARF which were stripped from another. */
#pragma once

#include "symres/elf_file.h"
#include "symres/proc.h"

/*
 * Looks by build id and by .gnu_debuglink, in the root of `proc` (which may be nullptr) and then in
 * ours, and last asks the servers in DEBUGINFOD_URLS, if that is set. Gives nullptr rather than a
 * file from another build.
 */
ElfFile *debug_file_find(ElfFile *file, const Proc *proc);

/* The same for the file of shared DWARF that `dwz` made, which `file` names in .gnu_debugaltlink.
 */
ElfFile *debug_file_find_shared(ElfFile *file, const Proc *proc);
