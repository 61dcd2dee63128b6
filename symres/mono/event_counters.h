/* The counts that Mono keeps of its own events, which cost nothing to have and little to read. */
#pragma once

#include "symres/module.h"
#include "symres/mono/runtime.h"

/* Each gives the address of a 32-bit counter in the process, or 0. `module` is the runtime's. */
uint64_t mono_throw_counter(Module *module, const MonoRuntime *runtime, Memory *memory);
uint64_t mono_compile_counter(Module *module, const MonoRuntime *runtime, Memory *memory);
uint64_t mono_collection_counter(Module *module, const MonoRuntime *runtime, Memory *memory);

/* Mono's GCStats. That counter is `minors` on SGen, and `majors` on Boehm, which has no others. */
typedef struct {
    uint32_t minors, majors;         /* that have begun */
    uint64_t minor_time, major_time; /* in MONO_TICKs; on SGen, all with the world stopped */
} MonoCollections;

#define MONO_TICK 100 /* ns */
