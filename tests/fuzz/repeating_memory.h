/*
 * An input as a target's memory. It repeats through most of the address space, so that nearly any
 * word is a pointer into it, and cycles are the rule.
 */
#pragma once

#include "symres/memory.h"

#include <string.h>

enum {
    PERIOD = 4096,
    /* Repeating makes tables as large as any limit allows. Such a process "exits" in the end. */
    MOST_READS = 4000,
    BYTES_PER_READ = 256,
};

typedef struct {
    Memory memory;
    uint8_t bytes[PERIOD];
    unsigned reads;
} RepeatingMemory;

static inline bool repeating_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    RepeatingMemory *repeating = (RepeatingMemory *)memory;
    if (address >> 63 || (repeating->reads += 1 + size / BYTES_PER_READ) > MOST_READS)
        return false;
    for (size_t done = 0, step; done < size; done += step) {
        size_t offset = (address + done) % PERIOD;
        step = MIN(size - done, PERIOD - offset);
        memcpy((uint8_t *)buffer + done, repeating->bytes + offset, step);
    }
    return true;
}

static inline Memory *revived(RepeatingMemory *repeating)
{
    repeating->reads = 0;
    return &repeating->memory;
}

static inline void repeating_init(RepeatingMemory *repeating, const uint8_t *data, size_t size)
{
    *repeating = (RepeatingMemory){.memory.read = repeating_read};
    memcpy(repeating->bytes, data, MIN(size, PERIOD));
}
