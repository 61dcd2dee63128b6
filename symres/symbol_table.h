/* The function symbols of an ELF file, by address. */
#pragma once

#include "symres/elf_file.h"

typedef struct SymbolTable SymbolTable;

/* From .dynsym and .symtab of `file`, and .symtab of `debug_file` if given. Both must outlive it.
 */
SymbolTable *symbol_table_new(ElfFile *file, ElfFile *debug_file);
void symbol_table_free(SymbolTable *table);

/* Of several aliases these give the one that people know, as the file spells it; or NULL. */
const char *symbol_table_covering(const SymbolTable *table, uint64_t address);
const char *symbol_table_starting(const SymbolTable *table, uint64_t address); /* of any size */
