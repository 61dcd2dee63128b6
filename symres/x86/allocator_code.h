/* Recognises the slow paths of SGen and Boehm. Each adds to `found`, or is false. */
#pragma once

#include "symres/mono/alloc/allocator.h"

/* A function's first instruction that the kernel emulates, if the `needed` registers, a bit for
 * each, keep their values until then. */
bool x86_find_entry(ElfFile *file, uint64_t function, uint32_t needed, uint64_t *address);

/* The start of a function whose first arguments are a vtable and a size. */
bool x86_add_entry_site(ElfFile *file, uint64_t function, enum alloc_role role, AllocSites *found);

/* `function` is sgen_try_alloc_obj_nolock. */
bool x86_read_sgen_allocator(ElfFile *file, uint64_t function, AllocSites *found);

/* `allocators` has the AddressRange of each mono_gc_alloc_*. */
bool x86_read_boehm_allocator(ElfFile *file, const GArray *allocators, AllocSites *found);

/* The same for a modern libgc. If false, it may still have added the counters, and the sites for
 * large objects. */
bool x86_read_bdwgc_allocator(ElfFile *file, const GArray *allocators, AllocSites *found);
