/* A file of code, with all that has been learnt of it. Processes that map the same file share it.
 */
#pragma once

#include "symres/mono/aot_image.h"
#include "symres/mono/binary.h"
#include "symres/mono/probe_sites.h"
#include "symres/native_symbols.h"

typedef struct Module Module;
typedef struct ModuleCache ModuleCache;

ModuleCache *module_cache_new(void);
void module_cache_free(ModuleCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleCache, module_cache_free)

/* Drops the modules that nobody else refers to. Opening a new one now and then does so too. */
void module_cache_trim(ModuleCache *cache);

/* A new reference, or nullptr if `fd`, which it takes, is no ELF file. `proc` may be nullptr. */
Module *module_cache_open(ModuleCache *cache, int fd, const char *path, const Proc *proc);

/* The same for a program as our own shell would find it; nullptr unless that is a Mono runtime. */
Module *module_cache_open_runtime(ModuleCache *cache, const char *program);

/* A new reference to the kernel's vDSO, which is `size` bytes in every process. */
Module *module_cache_open_vdso(ModuleCache *cache, size_t size);

Module *module_ref(Module *module);
void module_unref(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_unref)

ElfFile *module_file(const Module *module);
const char *module_name(const Module *module); /* the file's base name */
NativeSymbols *module_symbols(const Module *module);
AotImage *module_aot_image(const Module *module); /* nullptr unless it is one, of a known format */

/* Why its code cannot be unwound or named, or nullptr. */
const char *module_problem(const Module *module);

/* Whether it holds the Mono runtime. The two calls after this one are only for such a module. */
bool module_is_runtime(const Module *module);
MonoBinary *module_binary(Module *module, GError **error);
ProbeSites *module_probe_sites(Module *module);
