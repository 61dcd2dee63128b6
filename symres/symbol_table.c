#include "symres/symbol_table.h"

enum {
    MAX_ALIASES = 64 /* identical code folding can give one function thousands of names */
};

typedef struct {
    uint64_t start, size;
    const char *name;
} Symbol;

struct SymbolTable {
    ElfFile *file;
    GArray *symbols; /* by start */
};

static bool add_functions(SymbolTable *table, ElfFile *file, const char *section)
{
    ElfSymbols symbols = elf_file_symbols(file, section);
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *entry = &symbols.entries[i];
        int type = ELF64_ST_TYPE(entry->st_info);
        /* Assembly often gives its functions a size and no type. */
        bool code =
            type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && entry->st_size);
        Symbol symbol = {entry->st_value, entry->st_size, elf_symbols_name(&symbols, i)};
        if (code && entry->st_shndx != SHN_UNDEF && symbol.name)
            g_array_append_val(table->symbols, symbol);
    }
    return symbols.count > 0;
}

static int compare_starts(const void *left, const void *right)
{
    const Symbol *a = left, *b = right;
    return a->start < b->start ? -1 : a->start > b->start;
}

SymbolTable *symbol_table_new(ElfFile *file, ElfFile *debug_file)
{
    SymbolTable *table = g_new(SymbolTable, 1);
    *table = (SymbolTable){file, g_array_new(false, false, sizeof(Symbol))};
    add_functions(table, file, ".dynsym");
    if (!debug_file || !add_functions(table, debug_file, ".symtab"))
        add_functions(table, file, ".symtab");
    g_array_sort(table->symbols, compare_starts);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_free(table);
}

static const Symbol *symbol_at(const SymbolTable *table, size_t index)
{
    return &g_array_index(table->symbols, Symbol, index);
}

static size_t index_after(const SymbolTable *table, uint64_t address)
{
    size_t low = 0, high = table->symbols->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbol_at(table, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_current_export(const SymbolTable *table, const Symbol *symbol)
{
    AddressRange range;
    return elf_file_export(table->file, symbol->name, &range);
}

/* `free` rather than the obsolete `cfree` or the internal `__libc_free`; `open` before `open64`. */
static bool is_better_known(const SymbolTable *table, const Symbol *a, const Symbol *b)
{
    long order = (long)strspn(a->name, "_") - (long)strspn(b->name, "_");
    if (!order)
        order = is_current_export(table, b) - is_current_export(table, a);
    if (!order)
        order = (long)strlen(a->name) - (long)strlen(b->name);
    return (order ? order : strcmp(a->name, b->name)) < 0;
}

/* The best that holds `address` of the symbols that start where the last one before `after` does.
 */
static const char *best_alias(const SymbolTable *table, size_t after, uint64_t address,
                              bool unsized)
{
    const Symbol *best = nullptr;
    for (size_t back = 1; back <= MIN(after, MAX_ALIASES); back++) {
        const Symbol *symbol = symbol_at(table, after - back);
        if (symbol->start != symbol_at(table, after - 1)->start)
            break;
        bool holds = symbol->size ? address - symbol->start < symbol->size : unsized;
        if (holds && (!best || is_better_known(table, symbol, best)))
            best = symbol;
    }
    return best ? best->name : nullptr;
}

const char *symbol_table_covering(const SymbolTable *table, uint64_t address)
{
    return best_alias(table, index_after(table, address), address, false);
}

const char *symbol_table_starting(const SymbolTable *table, uint64_t start, uint64_t address)
{
    size_t after = index_after(table, start);
    if (!after || symbol_at(table, after - 1)->start != start)
        return nullptr;
    return best_alias(table, after, address, true);
}
