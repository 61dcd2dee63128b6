/* GC descriptors: the words in which SGen says where an object or a root has references. */
#pragma once

#include "symres/mono/heap/target.h"

/* Whether a vtable's descriptor is that of strings. */
bool descriptor_is_string(uint64_t descriptor);

/* The size of an array's elements, where the descriptor holds it; otherwise 0. */
uint32_t descriptor_element_size(uint64_t descriptor);

/* Whether anything past the header matters: references, or perhaps ephemerons. */
bool descriptor_needs_contents(uint64_t descriptor);

/*
 * The indexes, as uint32_t in rising order, of the words that are references in an object, or in
 * one element of an array. nullptr if the descriptor is malformed.
 */
GArray *descriptor_references(const HeapTarget *target, Memory *memory, uint64_t descriptor);

typedef enum {
    ROOT_SCAN_CONSERVATIVE = 0, /* any word may point into an object */
    ROOT_SCAN_BITMAP = 1,
    ROOT_SCAN_COMPLEX = 3,
    ROOT_SCAN_VECTOR = 4, /* every word is a reference */
    ROOT_SCAN_MARKER = 5, /* a function of the runtime's knows */
} RootScan;

RootScan root_descriptor_scan(uint64_t descriptor);

/* As descriptor_references, for ROOT_SCAN_BITMAP and ROOT_SCAN_COMPLEX. */
GArray *root_descriptor_references(const HeapTarget *target, Memory *memory, uint64_t descriptor);

/* The address of the function, for ROOT_SCAN_MARKER. */
uint64_t root_descriptor_marker(const HeapTarget *target, Memory *memory, uint64_t descriptor);

/* The indexes of the bits that are set in the MonoBitSet at `address`; nullptr if unreadable. */
GArray *bit_set_members(Memory *memory, uint64_t address);
