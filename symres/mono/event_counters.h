/* The counts that Mono keeps of its own events, which cost nothing to have and little to read. */
#pragma once

#include "symres/module.h"
#include "symres/mono/runtime.h"

/* Each gives the address of a 32-bit counter in the process, or 0. `module` is the runtime's. */
uint64_t mono_throw_counter(Module *module, const MonoRuntime *runtime, Memory *memory);
uint64_t mono_compile_counter(Module *module, const MonoRuntime *runtime, Memory *memory);
