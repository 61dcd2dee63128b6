/* Pauses a process at a moment when its heap is consistent, copies it, and marks the copy. */
#pragma once

#include "symres/address_space.h"
#include "symres/mono/heap/graph.h"

typedef struct {
    HeapGraph *graph; /* the caller's to free */
    uint64_t capacity[SPACES];
    uint64_t pause_ns; /* in all, with pauses that met a collection and were given up at once */
} Capture;

/* The spaces of a running process, read between its collections. */
HeapSpaces *capture_survey(AddressSpace *space, const HeapTarget *target, GError **error);

/* Refuses, before any pause, if memory is too short. It keeps `target->domains` up to date. */
bool capture_heap(AddressSpace *space, HeapTarget *target, const HeapSpaces *survey,
                  Capture *capture, GError **error);
