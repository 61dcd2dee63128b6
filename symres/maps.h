/* A process's memory mappings, as /proc/PID/maps lists them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end, offset;
    uint64_t device, inode; /* both 0 for anonymous memory */
    bool readable, writable, executable, deleted;
    const char *path; /* inside the process's root, or "[vdso]" and the like, or "" */
} Mapping;

typedef struct Maps Maps;

Maps *maps_parse(const char *text, size_t size);
void maps_free(Maps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_free)

/* In order of address. */
size_t maps_count(const Maps *maps);
const Mapping *maps_at(const Maps *maps, size_t index);
const Mapping *maps_find(const Maps *maps, uint64_t address);
