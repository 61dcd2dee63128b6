/* A process's resident memory, split by what it is for. It needs no pause. */
#pragma once

#include "symres/elf_file.h"
#include "symres/memory.h"
#include "symres/proc.h"

typedef enum {
    FOOTPRINT_MANAGED,
    FOOTPRINT_JIT_CODE,
    FOOTPRINT_STACKS,
    FOOTPRINT_FILES,
    FOOTPRINT_NATIVE, /* the rest: malloc, and the runtime's own tables */
    FOOTPRINT_PARTS,
} FootprintPart;

typedef struct {
    uint64_t resident[FOOTPRINT_PARTS]; /* they add up to the process's RSS */
    uint64_t swapped;
} Footprint;

/*
 * `managed` holds the heap's AddressRanges in order, and `more_managed` counts resident bytes of
 * it that lie elsewhere. False once the process has gone.
 */
bool footprint_measure(const Proc *proc, Memory *memory, const GArray *managed,
                       uint64_t more_managed, Footprint *footprint);
