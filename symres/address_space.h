/*
 * The code in one process: which files are loaded where, and the Mono runtime among them.
 * Every command that looks into a process starts here.
 */
#pragma once

#include "symres/module.h"
#include "symres/mono/runtime.h"

typedef struct AddressSpace AddressSpace;

/* An executable mapping. */
typedef struct {
    uint64_t start, end;
    Module *module; /* nullptr for anonymous memory, or a file that cannot be read as ELF */
    uint64_t bias;
} CodeRegion;

/* Opens a running process. Fails with the cause and remedy if it is gone, foreign or 32-bit. */
AddressSpace *address_space_open(pid_t pid, GError **error);

/* The same with modules from `cache`, which must outlive it. */
AddressSpace *address_space_open_shared(pid_t pid, ModuleCache *cache, GError **error);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

const Proc *address_space_proc(const AddressSpace *space);
Memory *address_space_memory(const AddressSpace *space); /* live, not cached */

/* Learn of new mappings: one, or all. True if other code lay there before. */
bool address_space_map(AddressSpace *space, const Mapping *mapping);
bool address_space_refresh(AddressSpace *space);

/* In order of address. A region is valid until the mappings change. */
size_t address_space_region_count(const AddressSpace *space);
const CodeRegion *address_space_region(const AddressSpace *space, size_t index);
const CodeRegion *address_space_find(const AddressSpace *space, uint64_t address);

/* The module that holds the runtime, or nullptr if none has been loaded. */
Module *address_space_runtime_module(const AddressSpace *space);

/* Validates the runtime, unless it has passed. STARTING also if none has been loaded. */
MonoRuntimeState address_space_runtime_state(AddressSpace *space);

/* The runtime, once it has been validated; otherwise nullptr, saying why. */
MonoRuntime *address_space_runtime(AddressSpace *space, GError **error);

/* The main assembly's name, or the host program's. */
const char *address_space_application(const AddressSpace *space);
const char *const *address_space_command_line(const AddressSpace *space);

/* The same name for a command that has yet to run. */
char *application_name(const char *const *command_line);
