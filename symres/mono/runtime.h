/* A Mono runtime inside one process. */
#pragma once

#include "symres/mono/jit_table.h"
#include "symres/mono/validation.h"

typedef struct MonoRuntime MonoRuntime;

/* Borrows `binary`, which the process has loaded at `bias`. */
MonoRuntime *mono_runtime_new(MonoBinary *binary, uint64_t bias);
void mono_runtime_free(MonoRuntime *runtime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonoRuntime, mono_runtime_free)

MonoBinary *mono_runtime_binary(const MonoRuntime *runtime);
uint64_t mono_runtime_bias(const MonoRuntime *runtime);

/*
 * Checks the layout against live memory, which should not be cached. VALID is final and costs
 * nothing to ask again; the other answers are worked out afresh. `error` says why it is INVALID.
 */
MonoRuntimeState mono_runtime_validate(MonoRuntime *runtime, Memory *memory, GError **error);

/*
 * These hold once the runtime is VALID. Until then they are what the binary implies, which is
 * enough to start unwinding with if `unwind_cache` is not 0, though not to name anything.
 */
const MonoLayout *mono_runtime_offsets(const MonoRuntime *runtime);
const struct mono_layout *mono_runtime_layout(const MonoRuntime *runtime);
const struct mono_globals *mono_runtime_globals(const MonoRuntime *runtime);

/* The addresses of the live domains, the root first, as uint64_t. */
GArray *mono_runtime_domains(const MonoRuntime *runtime, Memory *memory);

/* The entry of any domain's JIT table that holds `pc`. */
bool mono_runtime_find_code(const MonoRuntime *runtime, Memory *memory, uint64_t pc, JitInfo *info);

/* Every live entry of every domain's, as JitInfo. */
GArray *mono_runtime_list_code(const MonoRuntime *runtime, Memory *memory);

typedef enum {
    MONO_MEMO_CLASSES,
    MONO_MEMO_IMAGES,
    MONO_MEMO_TYPE_NAMES,
    MONO_MEMO_GENERIC_TRAMPOLINES,
    MONO_MEMO_PARTIAL_NAMES, /* keyed by text; the others are by address */
    MONO_MEMOS,
} MonoMemo;

/* A table in which symres/mono/ remembers what it has read. `free_value` is the same each time. */
GHashTable *mono_runtime_memo(MonoRuntime *runtime, MonoMemo memo, GDestroyNotify free_value);

/* Drops what is remembered by address. Call it when a domain has been unloaded. */
void mono_runtime_forget(MonoRuntime *runtime);
