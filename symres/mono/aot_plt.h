/* The targets of an image's PLT slots, and through them the names of the runtime's JIT icalls. */
#pragma once

#include "symres/mono/aot_file.h"

typedef enum {
    AOT_TARGET_UNKNOWN,
    AOT_TARGET_METHOD,        /* a method reference follows */
    AOT_TARGET_NATIVE_METHOD, /* likewise: the C function behind an extern method */
    AOT_TARGET_ICALL,         /* a JIT icall follows: its wrapper is called */
    AOT_TARGET_NATIVE_ICALL,  /* likewise: its C function is called */
    AOT_TARGET_RGCTX_FETCH,
} AotTarget;

/* What the PLT slot at `address` leads to. `detail` is left at the rest of the description. */
AotTarget aot_plt_target(const AotFile *file, uint64_t address, AotReader *detail);

typedef struct AotIcalls AotIcalls;

/* Borrows `file`, and reads nothing yet. */
AotIcalls *aot_icalls_new(const AotFile *file);
void aot_icalls_free(AotIcalls *icalls);

/* For formats that give icalls by number. Lives as long as `icalls`; nullptr if it is not known. */
const char *aot_icalls_name(AotIcalls *icalls, uint32_t number);
