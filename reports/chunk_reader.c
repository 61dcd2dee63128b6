#include "reports/chunk_reader.h"

#include "reports/error.h"

#include <errno.h>
#include <stdio.h>
#include <zstd.h>

enum {
    INPUT_SIZE = 128 * 1024,
    /* A value of one byte unpacks to eight. Only a flood of empty messages needs more. */
    LARGEST_MESSAGE = 8 * RECORDING_LARGEST_CHUNK,
    ALLOCATION_OVERHEAD = 32,
};

struct ChunkReader {
    FILE *file;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer input;
    ProtobufCAllocator allocator;
    Mprof__Chunk *chunk;
    size_t message_size;
    uint64_t file_bytes, unpacked_bytes;
    const char *damage;
    uint8_t *compressed;
    ZSTD_outBuffer packed;
};

static void *allocate(void *context, size_t size)
{
    ChunkReader *reader = context;
    reader->message_size += size + ALLOCATION_OVERHEAD;
    return reader->message_size > LARGEST_MESSAGE ? nullptr : g_malloc(MAX(size, 1));
}

static void release([[maybe_unused]] void *context, void *block)
{
    g_free(block);
}

static bool read_header(FILE *file, const char *path, GError **error)
{
    RecordingHeader header;
    size_t size = fread(&header, 1, sizeof header, file);
    if (ferror(file))
        return reports_fail(error, "cannot read %s: %s", path, g_strerror(errno));
    if (memcmp(header.magic, RECORDING_MAGIC, MIN(size, sizeof header.magic)) != 0)
        return reports_fail(error, "%s is not a recording; make one with `mprof-bpf record`", path);
    if (size < sizeof header)
        return reports_fail(error, "%s ends before the recording begins; record again", path);
    if (GUINT16_FROM_LE(header.version) > RECORDING_VERSION)
        return reports_fail(error,
                            "%s is in format version %u, and this mprof-bpf reads up to %u; "
                            "use a newer mprof-bpf",
                            path, GUINT16_FROM_LE(header.version), RECORDING_VERSION);
    return true;
}

ChunkReader *chunk_reader_open(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        (void)reports_fail(error, "cannot open %s: %s", path, g_strerror(errno));
        return nullptr;
    }
    g_autoptr(ChunkReader) reader = g_new0(ChunkReader, 1);
    reader->file = file;
    reader->zstd = ZSTD_createDCtx();
    ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, RECORDING_CHUNK_LOG);
    reader->allocator = (ProtobufCAllocator){allocate, release, reader};
    reader->compressed = g_malloc(INPUT_SIZE);

    return read_header(file, path, error) ? g_steal_pointer(&reader) : nullptr;
}

void chunk_reader_free(ChunkReader *reader)
{
    mprof__chunk__free_unpacked(reader->chunk, &reader->allocator);
    fclose(reader->file);
    ZSTD_freeDCtx(reader->zstd);
    g_free(reader->compressed);
    g_free(reader->packed.dst);
    g_free(reader);
}

static bool fill_input(ChunkReader *reader)
{
    if (reader->input.pos < reader->input.size)
        return true;
    size_t size = fread(reader->compressed, 1, INPUT_SIZE, reader->file);
    if (ferror(reader->file))
        reader->damage = g_strerror(errno);
    reader->input = (ZSTD_inBuffer){reader->compressed, size, 0};
    reader->file_bytes += size;
    return size;
}

static bool make_room(ChunkReader *reader)
{
    ZSTD_outBuffer *packed = &reader->packed;
    if (packed->pos == RECORDING_LARGEST_CHUNK) {
        reader->damage = "oversized chunk";
        return false;
    }
    if (packed->pos == packed->size) {
        packed->size = MAX(2 * packed->size, INPUT_SIZE);
        packed->dst = g_realloc(packed->dst, packed->size);
    }
    return true;
}

/* zstd holds back a frame's last byte of input until it has given all of its output. */
static bool decompress_frame(ChunkReader *reader)
{
    reader->packed.pos = 0;
    while (!reader->damage && fill_input(reader) && make_room(reader)) {
        size_t wanted = ZSTD_decompressStream(reader->zstd, &reader->packed, &reader->input);
        if (!wanted)
            return true;
        if (ZSTD_isError(wanted))
            reader->damage = ZSTD_getErrorName(wanted);
    }
    return false;
}

const Mprof__Chunk *chunk_reader_next(ChunkReader *reader)
{
    mprof__chunk__free_unpacked(g_steal_pointer(&reader->chunk), &reader->allocator);

    if (!decompress_frame(reader))
        return nullptr;
    reader->message_size = 0;
    reader->chunk =
        mprof__chunk__unpack(&reader->allocator, reader->packed.pos, reader->packed.dst);
    reader->unpacked_bytes += MAX(reader->packed.pos, reader->message_size);
    if (!reader->chunk)
        reader->damage = "malformed chunk";
    return reader->chunk;
}

const char *chunk_reader_damage(const ChunkReader *reader)
{
    return reader->damage;
}

uint64_t chunk_reader_file_bytes(const ChunkReader *reader)
{
    return reader->file_bytes;
}

uint64_t chunk_reader_unpacked_bytes(const ChunkReader *reader)
{
    return reader->unpacked_bytes;
}
