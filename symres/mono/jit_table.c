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
    MOST_CODE_SIZE = 1 << 28,
    JIT_INFO_PREFIX = 40,       /* holds every member that we read, in every layout */
    MOST_TOMBSTONE_CHUNKS = 16, /* how far a search goes on past its first candidate */
};

/* Reads tombstones too: they have neither method nor trampoline. */
static bool read_entry(const MonoLayout *layout, Memory *memory, uint64_t address, JitInfo *info)
{
    const struct mono_layout *at = &layout->bpf;
    uint8_t bytes[JIT_INFO_PREFIX];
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

bool jit_info_read(const MonoRuntime *runtime, Memory *memory, uint64_t address, JitInfo *info)
{
    return read_entry(mono_runtime_offsets(runtime), memory, address, info) && is_live(info);
}

/* The domain's chunks, copied in one read because the table is freed when it is replaced. */
static uint64_t *read_chunks(const MonoLayout *layout, Memory *memory, uint64_t domain,
                             uint32_t *count)
{
    uint64_t table = memory_read_u64(memory, domain + layout->bpf.domain_jit_table);
    *count = MIN(memory_read_u32(memory, table + layout->bpf.table_chunk_count), MOST_CHUNKS);
    uint64_t *chunks = g_new(uint64_t, *count);
    if (!*count ||
        !memory_read(memory, table + layout->bpf.table_chunks, chunks, *count * sizeof *chunks) ||
        memory_read_u64(memory, table + layout->table_domain) != domain)
        *count = 0;
    return chunks;
}

static uint32_t read_chunk(const MonoLayout *layout, Memory *memory, uint64_t chunk,
                           uint64_t entries[MONO_JIT_CHUNK_CAPACITY])
{
    uint32_t count = memory_read_u32(memory, chunk + layout->bpf.chunk_count);
    bool read =
        count && count <= MONO_JIT_CHUNK_CAPACITY &&
        memory_read(memory, chunk + layout->bpf.chunk_entries, entries, count * sizeof *entries);
    return read ? count : 0;
}

void jit_table_visit(const MonoLayout *layout, Memory *memory, uint64_t domain,
                     JitInfoVisitor visit, void *data)
{
    uint32_t chunk_count;
    g_autofree uint64_t *chunks = read_chunks(layout, memory, domain, &chunk_count);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t previous = 0;
    for (uint32_t i = 0; i < chunk_count && g_hash_table_add(seen, GSIZE_TO_POINTER(chunks[i]));
         i++) {
        uint64_t entries[MONO_JIT_CHUNK_CAPACITY];
        uint32_t count = read_chunk(layout, memory, chunks[i], entries);
        for (uint32_t j = 0; j < count; previous = entries[j++]) {
            JitInfo info;
            if (entries[j] != previous && read_entry(layout, memory, entries[j], &info) &&
                is_live(&info) && !visit(&info, data))
                return;
        }
    }
}

static bool append_entry(const JitInfo *info, void *entries)
{
    g_array_append_vals(entries, info, 1);
    return ((GArray *)entries)->len < MOST_CHUNKS * MONO_JIT_CHUNK_CAPACITY;
}

GArray *jit_table_list(const MonoRuntime *runtime, Memory *memory)
{
    GArray *entries = g_array_new(false, false, sizeof(JitInfo));
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    for (guint i = 0; i < domains->len; i++)
        jit_table_visit(mono_runtime_offsets(runtime), memory, g_array_index(domains, uint64_t, i),
                        append_entry, entries);
    return entries;
}

bool jit_table_find_in(const MonoLayout *layout, Memory *memory, uint64_t domain, uint64_t pc,
                       JitInfo *info)
{
    uint64_t table = memory_read_u64(memory, domain + layout->bpf.domain_jit_table);
    uint64_t chunks = table + layout->bpf.table_chunks;
    uint32_t chunk_count =
        MIN(memory_read_u32(memory, table + layout->bpf.table_chunk_count), MOST_CHUNKS);
    uint32_t first = 0;
    for (uint32_t end = chunk_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        uint64_t chunk = memory_read_u64(memory, chunks + middle * sizeof chunk);
        if (pc < memory_read_u64(memory, chunk + layout->bpf.chunk_last_code_end))
            end = middle;
        else
            first = middle + 1;
    }
    for (uint32_t i = first; i < MIN(chunk_count, first + MOST_TOMBSTONE_CHUNKS); i++) {
        uint64_t entries[MONO_JIT_CHUNK_CAPACITY];
        uint64_t chunk = memory_read_u64(memory, chunks + i * sizeof chunk);
        uint32_t count = read_chunk(layout, memory, chunk, entries);
        for (uint32_t j = 0; j < count; j++)
            if (read_entry(layout, memory, entries[j], info) && is_live(info) &&
                pc < info->code_start + info->code_size)
                return info->code_start <= pc;
    }
    return false;
}

bool jit_table_find(const MonoRuntime *runtime, Memory *memory, uint64_t pc, JitInfo *info)
{
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    for (guint i = 0; i < domains->len; i++)
        if (jit_table_find_in(mono_runtime_offsets(runtime), memory,
                              g_array_index(domains, uint64_t, i), pc, info))
            return true;
    return false;
}
