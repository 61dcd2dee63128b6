#include "symres/file_copy.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 4096,
    MAX_REQUEST = 512 << 20,
};
#define MAX_FILE_SIZE (INT64_C(64) << 30)

struct FileCopy {
    int fd;
    uint64_t size;
    uint8_t *bytes; /* address space for the whole file; only chunks that were read take memory */
    bool present[];
};

FileCopy *file_copy_new(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return nullptr;
    if (status.st_size == 0 || status.st_size > MAX_FILE_SIZE) {
        errno = status.st_size ? EFBIG : ENODATA;
        return nullptr;
    }
    uint8_t *bytes = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return nullptr;
    madvise(bytes, status.st_size, MADV_NOHUGEPAGE); /* or each chunk could cost 2 MB */
    FileCopy *copy = g_malloc0(sizeof *copy + status.st_size / CHUNK + 1);
    copy->fd = fd;
    copy->size = status.st_size;
    copy->bytes = bytes;
    return copy;
}

void file_copy_free(FileCopy *copy)
{
    if (!copy)
        return;
    munmap(copy->bytes, copy->size);
    g_free(copy);
}

static bool read_chunks(FileCopy *copy, size_t first, size_t end)
{
    uint64_t offset = first * CHUNK;
    ssize_t size = MIN(end * CHUNK, copy->size) - offset;
    madvise(copy->bytes + offset, size, MADV_POPULATE_WRITE); /* cheaper than a fault per page */
    if (TEMP_FAILURE_RETRY(pread(copy->fd, copy->bytes + offset, size, offset)) != size)
        return false;
    memset(copy->present + first, true, end - first);
    return true;
}

const uint8_t *file_copy_bytes(FileCopy *copy, uint64_t offset, uint64_t size)
{
    if (offset > copy->size || size > copy->size - offset || size > MAX_REQUEST)
        return nullptr;
    size_t end = (offset + size + CHUNK - 1) / CHUNK;
    for (size_t chunk = offset / CHUNK; chunk < end; chunk++) {
        size_t first = chunk;
        while (chunk < end && !copy->present[chunk])
            chunk++;
        if (chunk > first && !read_chunks(copy, first, chunk))
            return nullptr;
    }
    return copy->bytes + offset;
}
