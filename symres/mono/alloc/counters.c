/*
 * From Mono 6 on, each SGen thread adds up the buffers that it has retired and the objects that it
 * has placed elsewhere, and leaves its sum in a global when it ends. Boehm has one count for all.
 */
#include "symres/mono/alloc/counters.h"

enum {
    MOST_THREADS = 65536,
    LIST_MARKS = 3,             /* the low bits of a link in Mono's lock-free list */
    MOST_NURSERY_BITS = 35,     /* SGEN_MAX_NURSERY_SIZE */
    FEWEST_NURSERIES = 2,       /* one alone may have been filled over a much longer time */
    BOEHM_LARGEST_SMALL = 2048, /* MAXOBJSZ: larger objects are not in the size map */
};

/* The start of SgenThreadInfo. */
typedef struct {
    uint64_t link, pthread;
} ListNode;

/* Its end. */
typedef struct {
    uint64_t start, next, temporary_end, real_end, retired_bytes;
} Tlab;

bool alloc_counts_exist(const AllocSites *sites)
{
    return sites->thread_list || sites->boehm.allocated[0];
}

/* A thread that has just ended leaves freed memory, so its link must be the same afterwards. */
static bool read_thread(const AllocSites *sites, Memory *memory, uint64_t link_at, ListNode *node,
                        AllocThreadCount *thread)
{
    uint64_t link = node->link, info = link & ~(uint64_t)LIST_MARKS;
    Tlab tlab;
    if (!memory_read(memory, info + sites->tlab_next - offsetof(Tlab, next), &tlab, sizeof tlab) ||
        !memory_read(memory, info, node, sizeof *node))
        return false;
    uint64_t used = tlab.next - tlab.start;
    *thread =
        (AllocThreadCount){node->pthread, tlab.retired_bytes + (used <= ALLOC_BLOCK ? used : 0)};
    return memory_read_u64(memory, link_at) == link;
}

static bool read_sgen(const AllocSites *sites, Memory *memory, uint64_t bias, AllocCounts *counts)
{
    ListNode node;
    uint64_t link_at = bias + sites->thread_list;
    if (!memory_read(memory, link_at, &node.link, sizeof node.link))
        return false;
    for (uint64_t info; (info = node.link & ~(uint64_t)LIST_MARKS); link_at = info) {
        AllocThreadCount thread;
        if (counts->threads->len == MOST_THREADS ||
            !read_thread(sites, memory, link_at, &node, &thread))
            return false;
        counts->bytes += thread.bytes;
        g_array_append_val(counts->threads, thread);
    }
    uint64_t detached;
    if (!memory_read(memory, bias + sites->detached_bytes, &detached, sizeof detached))
        return false;
    counts->bytes += detached;
    return true;
}

static bool read_boehm(const AllocSites *sites, Memory *memory, uint64_t bias, AllocCounts *counts)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sites->boehm.allocated); i++) {
        uint64_t units;
        if (!memory_read(memory, bias + sites->boehm.allocated[i], &units, sizeof units))
            return false;
        counts->bytes += units * sites->boehm.allocated_unit;
    }
    return true;
}

bool alloc_counts_read(const AllocSites *sites, Memory *memory, uint64_t bias, AllocCounts *counts)
{
    counts->bytes = 0;
    g_array_set_size(counts->threads, 0);
    return (sites->thread_list ? read_sgen : read_boehm)(sites, memory, bias, counts);
}

/* Several threads may find one nursery full, and a program may collect one that is not. */
uint64_t alloc_count_nurseries(const AllocSites *sites, Memory *memory, uint64_t bias,
                               uint64_t full, uint32_t *collections)
{
    uint32_t before = *collections, bits;
    if (!sites->nursery_bits || !sites->minor_collections ||
        !memory_read(memory, bias + sites->minor_collections, collections, sizeof *collections) ||
        !memory_read(memory, bias + sites->nursery_bits, &bits, sizeof bits))
        return 0;
    uint64_t filled = MIN(full, *collections - before);
    return filled >= FEWEST_NURSERIES && bits <= MOST_NURSERY_BITS ? filled << bits : 0;
}

uint64_t alloc_counted_size(const AllocSites *sites, Memory *memory, uint64_t bias, uint64_t size)
{
    const BoehmCounters *boehm = &sites->boehm;
    if (!boehm->size_map || size > BOEHM_LARGEST_SMALL)
        return size;
    uint64_t units = memory_read_u32(memory, bias + boehm->size_map + size * boehm->size_map_entry);
    return CLAMP(units * boehm->size_map_unit, size, BOEHM_LARGEST_SMALL);
}
