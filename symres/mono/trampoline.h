/* Names for the stubs that Mono puts between methods: "[trampoline KIND] DETAIL". */
#pragma once

#include "symres/mono/jit_table.h"

typedef struct {
    uint64_t start, end;
    char *name;
} Trampoline;

/*
 * Says what the stub at `pc` is. `info` is the JIT table's entry there, or NULL if it has none.
 * False if `info` is an ordinary method, or the bytes match no known stub. Free `name` with g_free.
 */
bool trampoline_describe(MonoRuntime *runtime, Memory *memory, uint64_t pc, const JitInfo *info,
                         Trampoline *trampoline);
