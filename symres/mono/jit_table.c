/*
 * Each domain has a table of chunks, and each chunk up to 64 pointers to jit infos, all in order
 * of end address (mono/metadata/jit-info.c). Mono reads it without a lock, and so can we: a writer
 * shifts entries up one at a time, so a reader may meet one twice, and it replaces the whole table
 * when a chunk fills. Freeing a method leaves a tombstone, which may overlap later entries.
 */
#include "symres/mono/jit_table.h"

#include <string.h>

enum {
    MOST_CHUNKS = 1 << 17, /* four million methods or more */
    MOST_ATTEMPTS = 8,     /* at one chunk, while the table keeps being replaced */
    MOST_CODE_SIZE = 1 << 28,
    MOST_TOMBSTONE_CHUNKS = 16, /* how far a search goes on past its first candidate */
};

/* Reads tombstones too: they have neither method nor trampoline. */
static bool read_entry(const MonoLayout *layout, Memory *memory, uint64_t address, JitInfo *info)
{
    const struct mono_layout *at = &layout->bpf;
    uint8_t bytes[JIT_INFO_HEAD];
    if (!memory_read(memory, address, bytes, sizeof bytes))
        return false;
    *info = (JitInfo){.address = address};
    memcpy(&info->code_start, bytes + at->jit_info_code_start, sizeof info->code_start);
    memcpy(&info->code_size, bytes + at->jit_info_code_size, sizeof info->code_size);
    memcpy(&info->unwind, bytes + at->jit_info_unwind, sizeof info->unwind);
    memcpy(&info->flags, bytes + at->jit_info_flags, sizeof info->flags);
    bool trampoline = info->flags >> at->jit_trampoline_bit & 1;
    memcpy(trampoline ? &info->trampoline : &info->method, bytes + at->jit_info_target,
           sizeof info->method);
    return info->code_size <= MOST_CODE_SIZE;
}

static bool is_live(const JitInfo *info)
{
    return (info->method || info->trampoline) && info->code_start && info->code_size;
}

bool jit_info_read(const MonoLayout *layout, Memory *memory, uint64_t address, JitInfo *info)
{
    return read_entry(layout, memory, address, info) && is_live(info);
}

/* A place in a domain's table, which may be replaced and freed at any moment. */
typedef struct {
    const MonoLayout *layout;
    Memory *memory;
    uint64_t domain, table;
    uint32_t chunk_count, next_chunk;
    uint64_t entries[MONO_JIT_CHUNK_CAPACITY]; /* of the chunk last read */
    uint32_t entry_count;
    uint64_t chunk;
} TableReader;

static uint64_t current_table(const TableReader *reader)
{
    return memory_read_u64(reader->memory, reader->domain + reader->layout->bpf.domain_jit_table);
}

static uint64_t chunk_at(const TableReader *reader, uint32_t index)
{
    return memory_read_u64(reader->memory, reader->table + reader->layout->bpf.table_chunks +
                                               index * sizeof(uint64_t));
}

/* Goes to the first chunk of the current table that has code ending after `address`. */
static void seek(TableReader *reader, uint64_t address)
{
    const struct mono_layout *at = &reader->layout->bpf;
    reader->table = current_table(reader);
    uint32_t count = memory_read_u32(reader->memory, reader->table + at->table_chunk_count);
    reader->chunk_count = count <= MOST_CHUNKS ? count : 0;
    reader->next_chunk = 0;
    for (uint32_t end = address ? reader->chunk_count : 0; reader->next_chunk < end;) {
        uint32_t middle = reader->next_chunk + (end - reader->next_chunk) / 2;
        if (address <
            memory_read_u64(reader->memory, chunk_at(reader, middle) + at->chunk_last_code_end))
            end = middle;
        else
            reader->next_chunk = middle + 1;
    }
}

/* Reads the next chunk, going back to `address` if the table has been replaced. False at the end.
 */
static bool read_chunk(TableReader *reader, uint64_t address)
{
    const struct mono_layout *at = &reader->layout->bpf;
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        bool more = reader->next_chunk < reader->chunk_count;
        reader->chunk = more ? chunk_at(reader, reader->next_chunk++) : 0;
        uint32_t count = memory_read_u32(reader->memory, reader->chunk + at->chunk_count);
        bool read = count && count <= MONO_JIT_CHUNK_CAPACITY &&
                    memory_read(reader->memory, reader->chunk + at->chunk_entries, reader->entries,
                                count * sizeof(uint64_t));
        reader->entry_count = read ? count : 0;
        if (reader->table == current_table(reader))
            return more;
        seek(reader, address);
    }
    return false;
}

void jit_table_visit(const MonoLayout *layout, Memory *memory, uint64_t domain,
                     JitInfoVisitor visit, void *data)
{
    TableReader reader = {.layout = layout, .memory = memory, .domain = domain};
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr); /* chunks of this table */
    uint64_t done = 0, previous = 0, table = 0;
    seek(&reader, done);
    for (unsigned chunks = 0; chunks < MOST_CHUNKS && read_chunk(&reader, done); chunks++) {
        if (table != reader.table)
            g_hash_table_remove_all(seen);
        table = reader.table;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(reader.chunk)))
            return;
        for (uint32_t i = 0; i < reader.entry_count; i++) {
            JitInfo info;
            if (!read_entry(layout, memory, reader.entries[i], &info) || !is_live(&info) ||
                reader.entries[i] == previous)
                continue;
            if (!visit(&info, data))
                return;
            previous = reader.entries[i];
            done = info.code_start;
        }
    }
}

static bool append_entry(const JitInfo *info, void *entries)
{
    g_array_append_vals(entries, info, 1);
    return ((GArray *)entries)->len < MOST_CHUNKS * MONO_JIT_CHUNK_CAPACITY;
}

void jit_table_list(const MonoLayout *layout, Memory *memory, uint64_t domain, GArray *entries)
{
    jit_table_visit(layout, memory, domain, append_entry, entries);
}

/* The first entry of the chunk last read whose code ends after `pc`. */
static uint32_t first_ending_after(const TableReader *reader, uint64_t pc)
{
    uint32_t first = 0;
    for (uint32_t end = reader->entry_count; first < end;) {
        uint32_t middle = (first + end) / 2;
        JitInfo info;
        if (read_entry(reader->layout, reader->memory, reader->entries[middle], &info) &&
            info.code_start + info.code_size <= pc)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

bool jit_table_find(const MonoLayout *layout, Memory *memory, uint64_t domain, uint64_t pc,
                    JitInfo *info)
{
    TableReader reader = {.layout = layout, .memory = memory, .domain = domain};
    seek(&reader, pc);
    for (unsigned chunks = 0; chunks < MOST_TOMBSTONE_CHUNKS && read_chunk(&reader, pc); chunks++)
        for (uint32_t i = first_ending_after(&reader, pc); i < reader.entry_count; i++)
            if (read_entry(layout, memory, reader.entries[i], info) && is_live(info) &&
                pc < info->code_start + info->code_size)
                return info->code_start <= pc;
    return false;
}
