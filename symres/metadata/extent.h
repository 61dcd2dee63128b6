/*
 * A run of bytes in a target's memory, in a file or in a buffer, from which parts are copied.
 * Files are never mapped: the target could truncate one under us. An extent owns nothing.
 */
#pragma once

#include "symres/memory.h"

typedef struct {
    Memory *memory;       /* if set, `start` is an address in it */
    const uint8_t *bytes; /* else if set, an index into these */
    int fd;               /* else an offset in this file */
    uint64_t start, size;
} Extent;

/* No part of an assembly or of its symbols comes near this size; a larger one is not copied. */
#define EXTENT_COPY_LIMIT (256U << 20)

/* These are empty if the file cannot be examined, or the part does not lie within the whole. */
Extent extent_of_file(int fd);
Extent extent_part(const Extent *whole, uint64_t offset, uint64_t size);

/* All `size` bytes, or false. */
bool extent_read(const Extent *extent, uint64_t offset, void *buffer, size_t size);

/* A little-endian integer of `size` bytes, at most 8; 0 if it cannot be read. */
uint64_t extent_integer(const Extent *extent, uint64_t offset, size_t size);

/* nullptr if the extent is empty, unreadable or past the limit. */
GBytes *extent_copy(const Extent *extent);
