/* What the writer and the reader of a recording agree on, beside recording.proto. */
#pragma once

#include "reports/recording.pb-c.h"

/* A zstd skippable frame (RFC 8878, 3.1.2) of 8 bytes, so that `zstd -d` opens a recording. */
#define RECORDING_MAGIC "\x50\x2a\x4d\x18\x08\0\0\0MPROF\0"

typedef struct {
    [[gnu::nonstring]] char magic[sizeof RECORDING_MAGIC - 1];
    uint16_t version; /* little-endian */
} RecordingHeader;

enum {
    RECORDING_VERSION = 1,
    RECORDING_CHUNK_LOG = 23,
    RECORDING_LARGEST_CHUNK = 1 << RECORDING_CHUNK_LOG, /* bytes, before compression */
    RECORDING_MOST_ROWS = 1 << 16,                      /* in a table */
};
