/* The thunks that pick one of several interface methods, or instances of a generic virtual one. */
#pragma once

#include "symres/mono/runtime.h"

/* The methods that it picks from, sorted and joined by " | ". nullptr if `info` is no such thunk.
 */
char *imt_thunk_describe(MonoRuntime *runtime, Memory *memory, const JitInfo *info);

/* The same for the addresses of methods, as uint64_t. */
char *imt_thunk_spell(MonoRuntime *runtime, Memory *memory, const GArray *methods);
