/* A Mono runtime inside one process. */
#pragma once

#include "symres/memory.h"
#include "symres/mono/binary.h"

typedef struct MonoRuntime MonoRuntime;

typedef enum {
    MONO_RUNTIME_STARTING, /* too little is set up to tell: ask again later */
    MONO_RUNTIME_VALID,
    MONO_RUNTIME_INVALID, /* its memory does not fit the layout: use none of it */
} MonoRuntimeState;

/* Borrows `binary`, which the process has loaded at `bias`. */
MonoRuntime *mono_runtime_new(MonoBinary *binary, uint64_t bias);
void mono_runtime_free(MonoRuntime *runtime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonoRuntime, mono_runtime_free)

MonoBinary *mono_runtime_binary(const MonoRuntime *runtime);
uint64_t mono_runtime_bias(const MonoRuntime *runtime);

/* Checks the layout against live memory. `error` says why when the answer is INVALID. */
MonoRuntimeState mono_runtime_validate(MonoRuntime *runtime, Memory *memory, GError **error);

/* These hold once the runtime is VALID. */
const struct mono_layout *mono_runtime_layout(const MonoRuntime *runtime);
const struct mono_globals *mono_runtime_globals(const MonoRuntime *runtime);

/* The addresses of the live domains, the root first, as uint64_t. */
GArray *mono_runtime_domains(const MonoRuntime *runtime, Memory *memory);

/* Drops what is remembered by address. Call it when a domain has been unloaded. */
void mono_runtime_forget(MonoRuntime *runtime);
