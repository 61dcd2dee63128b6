/* Takes a recording apart into its chunks, in bounded memory whatever the file holds. */
#pragma once

#include "reports/recording_format.h"

#include <glib.h>

typedef struct ChunkReader ChunkReader;

/* Checks the header. A pipe will do. */
ChunkReader *chunk_reader_open(const char *path, GError **error);
void chunk_reader_free(ChunkReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkReader, chunk_reader_free)

/* Valid until the next call. nullptr at the end, and at a chunk that is cut short or damaged. */
const Mprof__Chunk *chunk_reader_next(ChunkReader *reader);

/* Why the last call gave nullptr, or nullptr if the file simply ended. */
const char *chunk_reader_damage(const ChunkReader *reader);

uint64_t chunk_reader_file_bytes(const ChunkReader *reader);     /* read so far */
uint64_t chunk_reader_unpacked_bytes(const ChunkReader *reader); /* of all chunks so far */
