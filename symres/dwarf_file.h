/* Hands libdw what it needs for lines and inlined calls, from a file that is not trusted. */
#pragma once

#include "symres/elf_file.h"

#include <elfutils/libdw.h>

typedef struct {
    ElfFile *file;
    Elf *elf;
    Dwarf *dwarf;
} DwarfFile;

/* Fills in a zeroed `opened`. False if there is no DWARF, or over 512 MB. Close it either way. */
bool dwarf_file_open(DwarfFile *opened, ElfFile *file);
void dwarf_file_close(DwarfFile *opened);
