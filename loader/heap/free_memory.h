/* How much memory we can take before the kernel would have to kill something. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t bytes;
    const char *where; /* the tightest limit, for a message: "on this machine" */
} FreeMemory;

FreeMemory free_memory_measure(void);

/* Has the kernel kill us before any other process, should memory run out after all. */
void free_memory_volunteer(void);
