/*
 * Mono's AOT compiler (mono/mini/aot-compiler.c) puts nearly all it knows of a method into one
 * blob of variable-length integers. Small tables, listed in MonoAotFileInfo, lead into that blob.
 */
#include "symres/mono/aot_file.h"

#include "symres/error.h"

enum {
    MAX_METHODS = 1 << 24,    /* a token has 24 bits for its row */
    MAX_ASSEMBLIES = 1 << 12, /* that one image refers to */
    MAX_STRING = 1024,
    MAX_TWINS = 4,
    MAX_GROUP_SIZE = 256,   /* of an offset table; Mono writes 10 */
    MAX_UNWIND_SIZE = 4096, /* the size of the buffer in mono_unwind_ops_encode */
    ASSEMBLY_VERSION_SIZE = 5 * sizeof(uint32_t), /* flags, major, minor, build, revision */
};

AotReader aot_reader_at(const AotFile *file, uint64_t address)
{
    return (AotReader){.elf = file->elf, .address = address};
}

AotReader aot_reader_in(const AotFile *file, AotTable table, uint64_t offset)
{
    AotReader reader = aot_reader_at(file, file->tables[table] + offset);
    reader.failed = !file->tables[table];
    return reader;
}

const uint8_t *aot_read_bytes(AotReader *reader, size_t size)
{
    if (reader->failed)
        return nullptr;
    const uint8_t *bytes = elf_file_bytes(reader->elf, reader->address, size);
    reader->address += size;
    reader->failed = !bytes;
    return bytes;
}

uint8_t aot_read_u8(AotReader *reader)
{
    const uint8_t *byte = aot_read_bytes(reader, 1);
    return byte ? *byte : 0;
}

static uint32_t read_little_endian(AotReader *reader, size_t size)
{
    uint32_t value = 0;
    const uint8_t *bytes = aot_read_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

uint32_t aot_read_u32(AotReader *reader)
{
    return read_little_endian(reader, sizeof(uint32_t));
}

/* ECMA-335's compressed integer, and 0xff before four bytes for what that cannot hold. */
uint32_t aot_read_value(AotReader *reader)
{
    uint32_t value = aot_read_u8(reader);
    if (value < 0x80)
        return value;
    size_t more = value < 0xc0 ? 1 : value < 0xff ? 3 : 4;
    value &= more == 1 ? 0x3f : 0x1f;
    const uint8_t *bytes = aot_read_bytes(reader, more);
    if (!bytes)
        return 0;
    for (size_t i = 0; i < more; i++)
        value = value << 8 | bytes[i];
    return value;
}

uint32_t aot_read_count(AotReader *reader, uint32_t limit)
{
    uint32_t count = aot_read_value(reader);
    reader->failed |= count > limit;
    return reader->failed ? 0 : count;
}

void aot_skip_values(AotReader *reader, uint64_t count)
{
    for (; count && !reader->failed; count--)
        aot_read_value(reader);
}

const char *aot_read_string(AotReader *reader)
{
    AotReader scan = *reader;
    while (aot_read_u8(&scan)) {
        if (scan.address - reader->address > MAX_STRING)
            scan.failed = true;
    }
    reader->failed = scan.failed;
    return (const char *)aot_read_bytes(reader, scan.address - reader->address);
}

static uint32_t info_u32(AotReader *info, uint64_t address)
{
    info->address = address;
    return aot_read_u32(info);
}

static uint64_t info_pointer(AotReader *info, uint64_t address)
{
    uint64_t value = 0;
    if (!elf_file_pointer(info->elf, address, &value))
        info->failed = true;
    return value;
}

static bool read_assemblies(AotFile *file)
{
    AotReader name = aot_reader_in(file, AOT_ASSEMBLY_NAME, 0);
    AotReader mvid = aot_reader_in(file, AOT_ASSEMBLY_MVID, 0);
    file->own = (AotAssemblyName){aot_read_string(&name), aot_read_string(&mvid)};

    g_autoptr(GArray) assemblies = g_array_new(false, false, sizeof(AotAssemblyName));
    AotReader table = aot_reader_in(file, AOT_IMAGE_TABLE, 0);
    uint32_t count = aot_read_u32(&table);
    if (name.failed || mvid.failed || table.failed || count > MAX_ASSEMBLIES)
        return false;
    while (assemblies->len < count) {
        AotAssemblyName named;
        named.name = aot_read_string(&table);
        named.mvid = aot_read_string(&table);
        aot_read_string(&table); /* culture */
        aot_read_string(&table); /* public key token */
        if (table.failed)
            return false;
        table.address = (table.address + 7) / 8 * 8 + ASSEMBLY_VERSION_SIZE;
        g_array_append_val(assemblies, named);
    }
    file->assemblies = g_steal_pointer(&assemblies);
    return true;
}

bool aot_file_init(AotFile *file, ElfFile *elf, GError **error)
{
    const char *path = elf_file_path(elf);
    AddressRange symbol;
    if (!elf_file_export(elf, AOT_INFO_SYMBOL, &symbol))
        return symres_fail(error, "%s is not a Mono AOT image", path);

    *file = (AotFile){.elf = elf};
    AotReader info = aot_reader_at(file, symbol.start);
    uint32_t version = aot_read_u32(&info);
    file->format = aot_format_find(version);
    if (!file->format)
        return symres_fail(error,
                           "%s has AOT format %u, not that of Mono 4.8, 5.14, 6.8 or 6.12: run "
                           "the program with `mono -O=-aot` to see its methods",
                           path, version);

    const AotLayout *layout = file->format->layout;
    for (size_t i = 0; i < AOT_TABLE_LIMIT; i++)
        file->tables[i] = info_pointer(&info, symbol.start + layout->tables[i]);
    file->method_count = info_u32(&info, symbol.start + layout->method_count);
    file->collector_name = info_u32(&info, symbol.start + layout->collector_name);
    for (size_t i = 0; i < layout->blocks; i++) {
        file->blocks[i] = (AotBlock){
            .start = info_pointer(&info, symbol.start + layout->block_starts + 8 * i),
            .count = info_u32(&info, symbol.start + layout->block_counts + 4 * i),
            .first_slot = info_u32(&info, symbol.start + layout->block_slots + 4 * i),
            .size = info_u32(&info, symbol.start + layout->block_sizes + 4 * i),
        };
    }
    if (!info.failed && !file->tables[AOT_BLOB])
        return symres_fail(error,
                           "%s keeps its AOT tables in a separate file: compile it without "
                           "`data-outfile`",
                           path);
    if (info.failed || file->method_count > MAX_METHODS || !read_assemblies(file))
        return symres_fail(error, "%s is a damaged AOT image: compile it again", path);
    return true;
}

void aot_file_clear(AotFile *file)
{
    g_array_unref(file->assemblies);
}

/* An offset table is cut into groups. An index leads to each, which holds running differences. */
AotReader aot_file_ex_info(const AotFile *file, uint32_t method)
{
    AotReader table = aot_reader_in(file, AOT_EX_INFO_OFFSETS, 0);
    uint32_t count = aot_read_u32(&table);
    uint32_t group_size = aot_read_u32(&table);
    uint64_t groups = aot_read_u32(&table);
    uint64_t width = aot_read_u32(&table);
    if (method >= count || !group_size || group_size > MAX_GROUP_SIZE || (width != 2 && width != 4))
        return (AotReader){.failed = true};

    uint64_t data = table.address + groups * width;
    table.address += method / group_size * width;
    uint32_t group = read_little_endian(&table, width);
    table.address = data + group;
    uint32_t offset = 0;
    for (uint32_t i = 0; i <= method % group_size; i++)
        offset += aot_read_value(&table);
    return table.failed ? table : aot_reader_in(file, AOT_BLOB, offset);
}

/* The table is a count, then pairs of a method's index and a blob offset, sorted by index. */
bool aot_file_extra_method(const AotFile *file, uint32_t method, AotReader *reference)
{
    AotReader table = aot_reader_in(file, AOT_EXTRA_METHODS, 0);
    uint64_t low = 0, high = aot_read_u32(&table);
    uint64_t pairs = table.address;
    while (low < high && !table.failed) {
        uint64_t middle = (low + high) / 2;
        table.address = pairs + middle * 2 * sizeof(uint32_t);
        uint32_t index = aot_read_u32(&table);
        if (index == method) {
            *reference = aot_reader_in(file, AOT_BLOB, aot_read_u32(&table));
            return !table.failed;
        }
        if (index < method)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* Each reference is a copy of its own, so the distance to the next one bounds its size. */
uint32_t aot_file_count_twins(const AotFile *file, uint32_t method)
{
    AotReader own, earlier;
    uint32_t twins = 0;
    while (twins < MAX_TWINS && aot_file_extra_method(file, method - twins, &own) &&
           aot_file_extra_method(file, method - twins - 1, &earlier)) {
        uint64_t size = own.address - earlier.address;
        const uint8_t *left = size <= MAX_STRING ? aot_read_bytes(&earlier, size) : nullptr;
        const uint8_t *right = left ? aot_read_bytes(&own, size) : nullptr;
        if (!right || memcmp(left, right, size) != 0)
            break;
        twins++;
    }
    return twins;
}

bool aot_file_is_for_sgen(const AotFile *file)
{
    AotReader name = aot_reader_in(file, AOT_BLOB, file->collector_name);
    return g_strcmp0(aot_read_string(&name), "sgen") == 0;
}

const AotAssemblyName *aot_file_assembly(const AotFile *file, uint32_t number)
{
    GArray *assemblies = file->assemblies;
    return number < assemblies->len ? &g_array_index(assemblies, AotAssemblyName, number) : nullptr;
}

const uint8_t *aot_file_unwind_ops(const AotFile *file, uint32_t offset, uint32_t *size)
{
    AotReader reader = aot_reader_in(file, AOT_UNWIND_INFO, offset);
    *size = aot_read_value(&reader);
    return *size <= MAX_UNWIND_SIZE ? aot_read_bytes(&reader, *size) : nullptr;
}
