/*
 * An AOT image's .eh_frame is empty and its symbols may be stripped, so its code is found as the
 * runtime finds it. Methods and unbox trampolines have tables of branches; the PLT and the blocks
 * of trampolines are arrays; any other trampoline is exported as NAME, beside a record NAME_p.
 */
#include "symres/mono/aot_code.h"

#include "symres/mono/aot_method.h"
#include "symres/x86/aot_stubs.h"

#define STUB_RECORD_SUFFIX "_p"

/* Where a piece of code starts. It ends no later than where the next one does. */
typedef struct {
    uint32_t start;
    uint32_t index : 28;
    uint32_t kind : 4;
} Entry;

struct AotCodeMap {
    const AotFile *file;
    GArray *entries; /* by address */
    bool sorted;
};

static void add_entry(AotCodeMap *map, uint64_t start, AotCodeKind kind, uint32_t index)
{
    if (!start || start > UINT32_MAX)
        return;
    GArray *entries = map->entries;
    if (entries->len && g_array_index(entries, Entry, entries->len - 1).start > start)
        map->sorted = false;
    Entry entry = {.start = start, .index = index, .kind = kind};
    g_array_append_val(entries, entry);
}

/* The entry of a method that was not compiled leads back to the table; LLVM's lead elsewhere. */
static uint64_t compiled_target(const AotFile *file, const uint8_t *branch, uint64_t address)
{
    uint64_t target = aot_branch_target(branch, address);
    bool inside = target >= file->tables[AOT_CODE_START] && target < file->tables[AOT_CODE_END];
    return inside ? target : 0;
}

static uint64_t table_target(const AotFile *file, AotTable table, uint32_t index)
{
    AotReader reader = aot_reader_in(file, table, (uint64_t)index * AOT_BRANCH_SIZE);
    uint64_t address = reader.address;
    const uint8_t *branch = aot_read_bytes(&reader, AOT_BRANCH_SIZE);
    return branch ? compiled_target(file, branch, address) : 0;
}

/* Full AOT puts an unbox trampoline just before each method of a value type. */
static void add_methods(AotCodeMap *map)
{
    const AotFile *file = map->file;
    uint64_t table = file->tables[AOT_METHOD_ADDRESSES];
    const uint8_t *branches =
        elf_file_bytes(file->elf, table, (size_t)file->method_count * AOT_BRANCH_SIZE);
    AotReader unboxed = aot_reader_in(file, AOT_UNBOX_METHODS, 0);
    uint32_t next_unboxed = aot_read_u32(&unboxed), unbox_count = 0;

    for (uint32_t i = 0; branches && i < file->method_count; i++) {
        if (i == next_unboxed && unboxed.address <= file->tables[AOT_UNBOX_METHODS_END]) {
            add_entry(map, table_target(file, AOT_UNBOX_ADDRESSES, unbox_count++), AOT_CODE_UNBOX,
                      i);
            next_unboxed = aot_read_u32(&unboxed);
        }
        size_t offset = (size_t)i * AOT_BRANCH_SIZE;
        add_entry(map, compiled_target(file, branches + offset, table + offset), AOT_CODE_METHOD,
                  i);
    }
}

static void add_named_stubs(AotCodeMap *map)
{
    ElfSymbols exports = elf_file_symbols(map->file->elf, ".dynsym");
    for (size_t i = 0; i < exports.count; i++) {
        const Elf64_Sym *symbol = &exports.entries[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            symbol->st_value >= map->file->tables[AOT_CODE_END])
            add_entry(map, symbol->st_value, AOT_CODE_NAMED_STUB, i);
    }
}

const char *aot_code_stub_name(const AotFile *file, const AotCode *code)
{
    ElfSymbols exports = elf_file_symbols(file->elf, ".dynsym");
    return elf_symbols_name(&exports, code->index);
}

static int compare_entries(const void *a, const void *b)
{
    const Entry *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

/* Methods come first in the file and are usually in order already, so only the rest is sorted. */
AotCodeMap *aot_code_map_new(const AotFile *file)
{
    AotCodeMap *map = g_new(AotCodeMap, 1);
    *map = (AotCodeMap){file, g_array_new(false, false, sizeof(Entry)), true};
    add_methods(map);
    add_entry(map, file->tables[AOT_CODE_END], AOT_CODE_NONE, 0);
    size_t in_order = map->sorted ? map->entries->len : 0;

    add_entry(map, file->tables[AOT_PLT], AOT_CODE_PLT, 0);
    for (uint32_t i = 0; i < AOT_BLOCK_LIMIT; i++) {
        if (file->blocks[i].count)
            add_entry(map, file->blocks[i].start, AOT_CODE_BLOCK_STUB, i);
    }
    add_named_stubs(map);

    Entry *entries = (Entry *)map->entries->data;
    size_t count = map->entries->len;
    if (count > in_order)
        qsort(entries + in_order, count - in_order, sizeof *entries, compare_entries);
    if (in_order && count > in_order && entries[in_order].start < entries[in_order - 1].start)
        g_array_sort(map->entries, compare_entries);
    return map;
}

void aot_code_map_free(AotCodeMap *map)
{
    g_array_unref(map->entries);
    g_free(map);
}

static bool measure_method(const AotFile *file, AotCode *code)
{
    AotMethod method;
    if (!aot_method_read(file, code->index, &method))
        return false;
    if (method.code_size)
        code->end = code->start + method.code_size;
    code->epilog_size = method.epilog_size;
    code->unwind_ops = aot_file_unwind_ops(file, method.unwind_offset, &code->unwind_size);
    return code->unwind_ops;
}

/* The record is a blob offset, the code's size, and an offset in the unwind table. */
static bool measure_named_stub(const AotFile *file, AotCode *code)
{
    const char *name = aot_code_stub_name(file, code);
    g_autofree char *record_name = name ? g_strconcat(name, STUB_RECORD_SUFFIX, nullptr) : nullptr;
    AddressRange symbol;
    if (!name || !elf_file_export(file->elf, record_name, &symbol))
        return false;
    AotReader record = aot_reader_at(file, symbol.start + sizeof(uint32_t));
    code->end = code->start + aot_read_u32(&record);
    code->unwind_ops = aot_file_unwind_ops(file, aot_read_u32(&record), &code->unwind_size);
    return code->unwind_ops && !record.failed;
}

static bool select_slot(AotCode *code, uint64_t address, uint64_t count, uint32_t size)
{
    if (!size || (address - code->start) / size >= count)
        return false;
    code->start = address - (address - code->start) % size;
    code->end = code->start + size;
    return true;
}

static bool measure(const AotFile *file, uint64_t address, AotCode *code)
{
    switch (code->kind) {
    case AOT_CODE_METHOD:
        return measure_method(file, code);
    case AOT_CODE_UNBOX:
        return select_slot(code, address, 1, AOT_UNBOX_SIZE);
    case AOT_CODE_PLT:
        return select_slot(code, address,
                           (file->tables[AOT_PLT_END] - code->start) / AOT_PLT_SLOT_SIZE,
                           AOT_PLT_SLOT_SIZE);
    case AOT_CODE_BLOCK_STUB:
        return select_slot(code, address, file->blocks[code->index].count,
                           file->blocks[code->index].size);
    case AOT_CODE_NAMED_STUB:
        return measure_named_stub(file, code);
    default:
        return false;
    }
}

bool aot_code_map_find(const AotCodeMap *map, uint64_t address, AotCode *code)
{
    const Entry *entries = (const Entry *)map->entries->data;
    size_t low = 0, high = map->entries->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t next = low < map->entries->len ? entries[low].start : UINT64_MAX;
    if (low) {
        const Entry *entry = &entries[low - 1];
        *code = (AotCode){
            .start = entry->start, .end = next, .kind = entry->kind, .index = entry->index};
        uint64_t offset;
        if (measure(map->file, address, code) && address < code->end && code->end <= next &&
            elf_file_offset(map->file->elf, code->end - 1, &offset))
            return true;
    }
    *code = (AotCode){.start = address, .end = next};
    return false;
}
