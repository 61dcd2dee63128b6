/* Mono's table of compiled code. The unwinder searches it by address; this reads its entries. */
#pragma once

#include "symres/mono/runtime.h"

typedef struct {
    uint64_t address; /* MonoJitInfo */
    uint64_t code_start;
    uint32_t code_size;
    uint64_t method;     /* MonoMethod, or 0 */
    uint64_t trampoline; /* MonoTrampInfo, or 0 */
} JitInfo;

bool jit_info_read(const MonoRuntime *runtime, Memory *memory, uint64_t address, JitInfo *info);

/* Every live entry of every domain, as JitInfo. */
GArray *jit_table_list(const MonoRuntime *runtime, Memory *memory);
