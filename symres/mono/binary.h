/* What can be learnt of a Mono runtime from its executable or library alone. */
#pragma once

#include "symres/elf_file.h"
#include "symres/mono/layout.h"

typedef struct MonoBinary MonoBinary;

typedef enum {
    MONO_COLLECTOR_SGEN,
    MONO_COLLECTOR_BOEHM,
} MonoCollector;

/* Whether the file exports the runtime, whatever its name. Cheap. */
bool mono_binary_detect(ElfFile *file);

/* Fails, saying why, if no known layout fits. */
MonoBinary *mono_binary_open(ElfFile *file, GError **error);
void mono_binary_free(MonoBinary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonoBinary, mono_binary_free)

ElfFile *mono_binary_file(const MonoBinary *binary);
const char *mono_binary_version(const MonoBinary *binary); /* "6.8.0.105" */
bool mono_binary_at_least(const MonoBinary *binary, unsigned major, unsigned minor);
MonoCollector mono_binary_collector(const MonoBinary *binary);

/* The layout that the binary implies. mono_runtime_validate checks it against a process. */
const struct mono_layout *mono_binary_layout(const MonoBinary *binary);

/* Every MonoLayout that may fit, the likeliest first. Never empty. */
const GArray *mono_binary_candidates(const MonoBinary *binary);

/* Where the file keeps Mono's roots. `unwind_cache` is 0 if the code does not reveal it. */
const struct mono_globals *mono_binary_globals(const MonoBinary *binary);
uint64_t mono_binary_root_domain(const MonoBinary *binary);   /* the variable's address */
uint64_t mono_binary_shutting_down(const MonoBinary *binary); /* that of a gboolean, or 0 */
