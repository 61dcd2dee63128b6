/* The function symbols of an ELF file, by address. */
#pragma once

#include "symres/elf_file.h"

typedef struct SymbolTable SymbolTable;

/* From .dynsym and .symtab of `file`, and .symtab of `debug_file` if given. Both must outlive it.
 */
SymbolTable *symbol_table_new(ElfFile *file, ElfFile *debug_file);
void symbol_table_free(SymbolTable *table);

/* The symbol that holds `address`, or nullptr. Of aliases, it is the one that people know. */
const char *symbol_table_covering(const SymbolTable *table, uint64_t address);

/* The same, given that its function starts at `start`, so that a symbol with no size will do. */
const char *symbol_table_starting(const SymbolTable *table, uint64_t start, uint64_t address);
