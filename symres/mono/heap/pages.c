#include "symres/mono/heap/pages.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    HEADER = 64,         /* holds the size, and keeps the array aligned to a cache line */
    HUGE_FROM = 8 << 20, /* below this, clearing a huge page costs more than it saves */
};

void *pages_new(size_t size)
{
    size += HEADER;
    size_t *start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        g_error("cannot reserve %zu bytes: %s", size, g_strerror(errno));
    if (size >= HUGE_FROM)
        madvise(start, size, MADV_HUGEPAGE);
    /* A copy of the heap holds the target's secrets. */
    madvise(start, size, MADV_DONTDUMP);
    *start = size;
    return (char *)start + HEADER;
}

void pages_free(void *pages)
{
    if (!pages)
        return;
    size_t *start = (size_t *)((char *)pages - HEADER);
    munmap(start, *start);
}
