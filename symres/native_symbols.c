#include "symres/native_symbols.h"

#include "symres/debug_file.h"
#include "symres/demangle.h"
#include "symres/eh_frame.h"
#include "symres/symbol_table.h"
#include "symres/x86/elf_machine.h"
#include "symres/x86/plt.h"

#include <inttypes.h>

struct NativeSymbols {
    ElfFile *file;
    Proc *proc; /* or nullptr */
    GStringChunk *names;

    /* Each of these is nullptr until it is first needed. */
    SymbolTable *table;
    ElfFile *debug_file; /* sought along with the table */
    NativeLines *lines;
    bool lines_opened;
};

NativeSymbols *native_symbols_new(ElfFile *file, const Proc *proc)
{
    NativeSymbols *symbols = g_new(NativeSymbols, 1);
    *symbols = (NativeSymbols){.file = elf_file_ref(file),
                               .proc = proc ? proc_ref(proc) : nullptr,
                               .names = g_string_chunk_new(4096)};
    return symbols;
}

void native_symbols_free(NativeSymbols *symbols)
{
    if (!symbols)
        return;
    native_lines_free(symbols->lines);
    symbol_table_free(symbols->table);
    elf_file_unref(symbols->debug_file);
    elf_file_unref(symbols->file);
    proc_free(symbols->proc);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

static void load_table(NativeSymbols *symbols)
{
    AddressRange range;
    if (!elf_file_section(symbols->file, ".debug_info", &range))
        symbols->debug_file = debug_file_find(symbols->file, symbols->proc);
    symbols->table = symbol_table_new(symbols->file, symbols->debug_file);
}

static const Elf64_Rela *find_relocation(ElfFile *file, const char *section, uint64_t address)
{
    size_t size;
    const Elf64_Rela *relocations = elf_file_section_data(file, section, &size);
    for (size_t i = 0; i < size / sizeof *relocations; i++)
        if (relocations[i].r_offset == address)
            return &relocations[i];
    return nullptr;
}

/* The function that the PLT stub at `address` leads to. */
static const char *stub_target(NativeSymbols *symbols, uint64_t address)
{
    uint64_t got_entry;
    if (!plt_find_got_entry(symbols->file, address, &got_entry))
        return nullptr;
    const Elf64_Rela *relocation = find_relocation(symbols->file, ".rela.plt", got_entry);
    if (!relocation)
        relocation = find_relocation(symbols->file, ".rela.dyn", got_entry);
    if (!relocation)
        return nullptr;
    /* A file's own `memcpy` and the like are known by the function that picks their variant. */
    if (ELF64_R_TYPE(relocation->r_info) == ELF_RELOCATION_INDIRECT)
        return symbol_table_starting(symbols->table, relocation->r_addend, relocation->r_addend);
    ElfSymbols imports = elf_file_symbols(symbols->file, ".dynsym");
    return elf_symbols_name(&imports, ELF64_R_SYM(relocation->r_info));
}

static char *find_name(NativeSymbols *symbols, uint64_t address)
{
    const char *symbol = symbol_table_covering(symbols->table, address);
    if (symbol)
        return demangle(symbol);
    symbol = stub_target(symbols, address);
    if (symbol) {
        g_autofree char *target = demangle(symbol);
        return g_strconcat(target, "@plt", nullptr);
    }
    AddressRange function;
    if (!eh_frame_function(symbols->file, address, &function))
        return nullptr;
    symbol = symbol_table_starting(symbols->table, function.start, address);
    if (symbol)
        return demangle(symbol);
    g_autofree char *file = g_path_get_basename(elf_file_path(symbols->file));
    return g_strdup_printf("%s+0x%" PRIx64, file, function.start);
}

const char *native_symbols_name(NativeSymbols *symbols, uint64_t address)
{
    if (!symbols->table)
        load_table(symbols);
    g_autofree char *name = find_name(symbols, address);
    return name && *name ? g_string_chunk_insert_const(symbols->names, name) : nullptr;
}

size_t native_symbols_resolve(NativeSymbols *symbols, uint64_t address, NativeFrame *frames,
                              size_t capacity)
{
    frames[0] = (NativeFrame){.name = native_symbols_name(symbols, address)};
    if (!symbols->lines_opened) {
        symbols->lines_opened = true;
        symbols->lines = native_lines_open(
            symbols->debug_file ? symbols->debug_file : symbols->file, symbols->proc);
    }
    return symbols->lines ? native_lines_resolve(symbols->lines, address, frames, capacity) : 1;
}
