/* Mono's table of compiled code. The unwinder searches it by address; this reads its entries. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/layout.h"

typedef struct {
    uint64_t address; /* MonoJitInfo */
    uint64_t code_start;
    uint32_t code_size;
    uint64_t method;     /* MonoMethod, or 0 */
    uint64_t trampoline; /* MonoTrampInfo, or 0 */
    uint32_t unwind;     /* its slot in the unwind cache, unless it is from an AOT image */
    uint32_t flags;      /* see the jit_*_bit members of struct mono_layout */
} JitInfo;

/* False if it is unreadable, or the tombstone of a method that was freed. */
bool jit_info_read(const MonoLayout *layout, Memory *memory, uint64_t address, JitInfo *info);

/* The entry of one domain that holds `pc`. */
bool jit_table_find(const MonoLayout *layout, Memory *memory, uint64_t domain, uint64_t pc,
                    JitInfo *info);

/*
 * Calls `visit` on each live entry of one domain, by address, until it gives false. If the table
 * changes meanwhile, some may be visited twice; with memory that is not cached, none is missed.
 */
typedef bool (*JitInfoVisitor)(const JitInfo *info, void *data);
void jit_table_visit(const MonoLayout *layout, Memory *memory, uint64_t domain,
                     JitInfoVisitor visit, void *data);

/* Appends the same, as JitInfo. */
void jit_table_list(const MonoLayout *layout, Memory *memory, uint64_t domain, GArray *entries);
