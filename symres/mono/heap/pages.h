/*
 * Zeroed arrays of up to many gigabytes. Only the part that is touched costs memory, so one can be
 * sized for the worst case and never moved. They use huge pages, without which page faults and
 * TLB misses would take most of a snapshot's time.
 */
#pragma once

#include <glib.h>

/* Aborts, as g_malloc does, if there is no address space left. */
void *pages_new(size_t size);
void pages_free(void *pages); /* takes nullptr */

#define pages_new_array(type, count) ((type *)pages_new(sizeof(type) * (size_t)(count)))

static inline void pages_cleanup(void *pointer)
{
    pages_free(*(void **)pointer);
}

/* As g_autofree. */
#define auto_pages __attribute__((cleanup(pages_cleanup)))
