#include "symres/metadata/extent.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Extent extent_of_file(int fd)
{
    struct stat status;
    return (Extent){.fd = fd, .size = fstat(fd, &status) == 0 ? status.st_size : 0};
}

static bool holds(const Extent *extent, uint64_t offset, uint64_t size)
{
    return offset <= extent->size && size <= extent->size - offset;
}

Extent extent_part(const Extent *whole, uint64_t offset, uint64_t size)
{
    Extent part = *whole;
    part.start += offset;
    part.size = holds(whole, offset, size) ? size : 0;
    return part;
}

bool extent_read(const Extent *extent, uint64_t offset, void *buffer, size_t size)
{
    if (!size || !holds(extent, offset, size))
        return false;
    uint64_t position = extent->start + offset;
    if (extent->memory)
        return memory_read(extent->memory, position, buffer, size);
    if (!extent->bytes)
        return pread(extent->fd, buffer, size, position) == (ssize_t)size;
    memcpy(buffer, extent->bytes + position, size);
    return true;
}

uint64_t extent_integer(const Extent *extent, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    return extent_read(extent, offset, &value, size) ? GUINT64_FROM_LE(value) : 0;
}

GBytes *extent_copy(const Extent *extent)
{
    if (extent->size > EXTENT_COPY_LIMIT)
        return nullptr;
    g_autofree void *copy = g_malloc(extent->size);
    if (!extent_read(extent, 0, copy, extent->size))
        return nullptr;
    return g_bytes_new_take(g_steal_pointer(&copy), extent->size);
}
