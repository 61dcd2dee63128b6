/* What the parts of the allocation estimate hand to each other. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char *name; /* of its class; equal names are the same pointer */
    uint64_t size;
} AllocObject;

/* Objects of one class, and of sizes within a factor of two, are of one kind. */
static inline bool alloc_same_kind(AllocObject a, AllocObject b)
{
    return a.name == b.name && g_bit_storage(a.size) == g_bit_storage(b.size);
}

/* The objects of one kind in a buffer. */
typedef struct {
    AllocObject first;
    uint32_t bytes, objects;
} AllocPart;

static inline AllocPart *alloc_find_part(const GArray *parts, AllocObject kind)
{
    for (guint i = 0; i < parts->len; i++)
        if (alloc_same_kind(g_array_index(parts, AllocPart, i).first, kind))
            return &g_array_index(parts, AllocPart, i);
    return nullptr;
}

/* An object that took a slow path, with its stack. */
typedef struct {
    uint64_t time;
    uint32_t tid, stack;
    uint64_t thread_pointer;
    AllocObject object;
    uint64_t cursor; /* of the buffer or free list that it was meant for, or 0 */

    double bytes;    /* what it stands for */
    double rounding; /* the bytes that the collector counts for each of these */
    double dilation; /* how many times slower probes made its thread as it ran; 0 outside windows */
    uint32_t hits;   /* of probes, that it stands for */
    bool steady;     /* it had the same chance between windows, so its weight needs no scaling */
    bool certain;    /* it is steady, and so large that it stands for itself alone */
    bool refills;    /* it stands for other objects than itself: a buffer's, or a free list's */
    bool recurrent;  /* the very same has been seen before, so the thread may be in a fixed cycle */

    /* If it has retired a buffer, its bytes are really those of the buffer's AllocParts. */
    GArray *parts;
} AllocSample;

/* A time during which the probes were in. */
typedef struct {
    uint64_t length;         /* in nanoseconds */
    uint64_t stall;          /* for which they held threads up, in all */
    double scale;            /* such windows cover one part in this many of the time */
    uint64_t full_nurseries; /* how often a thread found it so, in the window or not */
} AllocWindow;

/* One line of the estimate. */
typedef struct {
    uint64_t time;
    uint32_t tid;
    uint32_t stack;   /* 0 if the caller was not sampled */
    const char *name; /* nullptr if even the class is unknown */
    double bytes, objects;
    bool exact;
} AllocShare;
