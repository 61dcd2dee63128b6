/* Finds the counter that code increments atomically on its way to some place. */
#pragma once

#include "symres/elf_file.h"

/* At `offset` from the global at `address`, or if `indirect` from where that global points. */
typedef struct {
    uint64_t address;
    int64_t offset;
    bool indirect;
} AtomicCounter;

/* Looks at the few instructions before `place`. */
bool x86_atomic_counter_before(ElfFile *file, uint64_t place, AtomicCounter *counter);
