/* Finds the moments at which a program turns from allocating one mix of objects to another. */
#pragma once

#include "symres/mono/alloc/sample.h"

#define ALLOC_MIX_BINS 32

/* The samples of one window, by a hash of their stack and class. */
typedef struct {
    float bins[ALLOC_MIX_BINS];
    unsigned samples;
} AllocMix;

void alloc_mix_add(AllocMix *mix, const AllocSample *sample);

/* How many of `count` consecutive mixes, some perhaps empty, belong to the phase of the first. */
size_t alloc_phase_length(const AllocMix *mixes, size_t count);

/* How much recent windows differ from one another, beyond the chance of their samples. */
typedef struct {
    double usual[ALLOC_MIX_BINS], excess;
    unsigned windows;
} AllocVariety;

/* The mix has samples. */
void alloc_variety_add(AllocVariety *variety, const AllocMix *mix);
bool alloc_variety_is_low(const AllocVariety *variety);
