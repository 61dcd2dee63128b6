/*
 * The JIT records sequence points for nearly every method, with or without --debug, so that stack
 * traces can give IL offsets. Each domain keeps them in a hash table by method, as a stream of
 * zigzag-coded steps in IL and native offset (mono/metadata/seq-points-data.c).
 *
 * From 6.0 a jit info points to them too, but that pointer dangles when a method was compiled
 * twice at once. The hash table is what Mono's own stack traces use.
 */
#include "symres/mono/sequence_points.h"

#include "symres/metadata/cursor.h"

#include <string.h>

enum {
    HEADER_DEBUG_DATA = 1, /* the low bits of the header; the rest is the stream's size */
    HEADER_INLINE = 2,
    HEADER_SIZE_SHIFT = 2,
    MOST_HEADER_SIZE = 4,
    MOST_STREAM_SIZE = 4 << 20,
    MOST_BUCKET_LENGTH = 256,
    POINT_IS_EXIT = 2,         /* MONO_SEQ_POINT_FLAG_EXIT_IL */
    EXIT_IL_OFFSET = 0xffffff, /* METHOD_EXIT_IL_OFFSET; that of the entry is -1 */
};

/* mono_aligned_addr_hash: later releases multiply by Knuth's constant. */
static const uint32_t hash_factors[] = {2654435761u, 1};

typedef struct {
    uint32_t native_offset; /* the greatest so far, since Mono stops at the first that is beyond */
    uint32_t il_offset;
} Point;

struct SequencePoints {
    size_t count;
    Point points[];
};

static uint32_t read_step(Cursor *cursor)
{
    uint32_t zigzag = cursor_leb128(cursor);
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* Skips the point's flags and its successors. True if it is the method's exit. */
static bool read_debug_data(Cursor *cursor)
{
    uint32_t flags = cursor_leb128(cursor);
    for (uint32_t successors = cursor_leb128(cursor); successors && !cursor->failed; successors--)
        cursor_leb128(cursor);
    return flags & POINT_IS_EXIT;
}

SequencePoints *sequence_points_new(const uint8_t *bytes, size_t size, bool has_debug_data)
{
    if (!size || size > MOST_STREAM_SIZE)
        return nullptr;
    g_autoptr(SequencePoints) table = g_malloc(sizeof *table + size / 2 * sizeof(Point));
    table->count = 0;
    Cursor cursor = {.at = bytes, .left = size};
    uint32_t il_offset = 0, native_offset = 0, reached = 0;
    while (cursor.left) {
        il_offset += read_step(&cursor);
        native_offset += read_step(&cursor);
        if (has_debug_data && read_debug_data(&cursor))
            il_offset = EXIT_IL_OFFSET;
        if (cursor.failed)
            return nullptr;
        if ((int32_t)native_offset > (int32_t)reached)
            reached = native_offset;
        table->points[table->count++] = (Point){reached, il_offset};
    }
    return g_steal_pointer(&table);
}

void sequence_points_free(SequencePoints *points)
{
    g_free(points);
}

bool sequence_points_find(const SequencePoints *points, uint32_t native_offset, uint32_t *il_offset)
{
    size_t after = 0;
    for (size_t end = points->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (points->points[middle].native_offset <= native_offset)
            after = middle + 1;
        else
            end = middle;
    }
    if (!after || points->points[after - 1].il_offset >= EXIT_IL_OFFSET)
        return false;
    *il_offset = points->points[after - 1].il_offset;
    return true;
}

/* The method's MonoSeqPointInfo in this domain, or 0. */
static uint64_t look_up(const MonoLayout *layout, Memory *memory, uint64_t domain, uint64_t method)
{
    uint64_t jit_data = memory_read_u64(memory, domain + layout->domain_jit_data);
    uint64_t table = memory_read_u64(memory, jit_data + layout->jit_data_sequence_points);
    uint64_t buckets = memory_read_u64(memory, table + layout->hash_buckets);
    uint32_t size = memory_read_u32(memory, table + layout->hash_size);
    for (size_t i = 0; size && i < G_N_ELEMENTS(hash_factors); i++) {
        uint32_t hash = ((uint32_t)method >> 3) * hash_factors[i];
        uint64_t link = memory_read_u64(memory, buckets + hash % size * sizeof link);
        for (unsigned n = 0; link && n < MOST_BUCKET_LENGTH; n++) {
            if (memory_read_u64(memory, link + layout->hash_link_key) == method)
                return memory_read_u64(memory, link + layout->hash_link_value);
            link = memory_read_u64(memory, link + layout->hash_link_next);
        }
    }
    return 0;
}

static SequencePoints *read_stream(Memory *memory, uint64_t address)
{
    uint8_t start[MOST_HEADER_SIZE];
    if (!memory_read(memory, address, start, sizeof start))
        return nullptr;
    Cursor cursor = {.at = start, .left = sizeof start};
    uint32_t header = cursor_leb128(&cursor);
    size_t size = header >> HEADER_SIZE_SHIFT;
    if (cursor.failed || !size || size > MOST_STREAM_SIZE)
        return nullptr;
    address += sizeof start - cursor.left;
    if (!(header & HEADER_INLINE))
        address = memory_read_u64(memory, address);
    g_autofree uint8_t *bytes = g_malloc(size);
    return memory_read(memory, address, bytes, size)
               ? sequence_points_new(bytes, size, header & HEADER_DEBUG_DATA)
               : nullptr;
}

SequencePoints *sequence_points_read(const MonoRuntime *runtime, Memory *memory,
                                     const JitInfo *info)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    /* A program that has other domains runs little in the root. */
    for (guint i = domains->len; info->method && i-- > 0;) {
        uint64_t domain = g_array_index(domains, uint64_t, i);
        uint64_t stream = look_up(layout, memory, domain, info->method);
        /* Each domain compiles a method for itself, and not always to the same code. */
        JitInfo own;
        if (stream &&
            (domains->len == 1 || jit_table_find(layout, memory, domain, info->code_start, &own)))
            return read_stream(memory, stream);
    }
    return nullptr;
}
