/* Whether a layout fits the memory of a live runtime. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/binary.h"

typedef enum {
    MONO_RUNTIME_STARTING, /* too little is set up to tell: ask again later */
    MONO_RUNTIME_VALID,
    MONO_RUNTIME_INVALID, /* its memory does not fit the layout: use none of it */
} MonoRuntimeState;

typedef struct {
    MonoLayout layout;     /* validation may correct where a domain keeps its JIT table */
    uint64_t root_domain;  /* the MonoDomain itself */
    uint64_t unwind_cache; /* the variable's address; if 0, validation looks for it in `statics` */
    AddressRange statics;  /* the runtime's .bss in the process */
} LayoutTrial;

/* One look, which a change under way in the process can spoil. `reason` says why it is INVALID. */
MonoRuntimeState layout_trial_run(LayoutTrial *trial, Memory *memory, const char **reason);
