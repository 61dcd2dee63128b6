/* A process's memory mappings, as /proc/PID/maps lists them. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end, offset;
    uint64_t device, inode; /* both 0 for anonymous memory */
    bool readable, writable, executable, deleted;
    const char *path;  /* inside the process's root, or "[vdso]" and the like, or "" */
    int64_t listed_at; /* g_get_real_time() at which it was known to be mapped, or 0 */
} Mapping;

typedef struct Maps Maps;

/* Leaves out lines that are malformed, cut, or overlap an earlier one. */
Maps *maps_parse(const char *text, size_t size);

/* Takes the folder `root` off the paths below it: the kernel lists them from the reader's root. */
void maps_strip_root(Maps *maps, const char *root);

void maps_free(Maps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_free)

/* In order of address. */
size_t maps_count(const Maps *maps);
const Mapping *maps_at(const Maps *maps, size_t index);
const Mapping *maps_find(const Maps *maps, uint64_t address);
