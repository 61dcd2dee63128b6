/*
 * The code in one process: which files are loaded where, and the Mono runtime among them.
 * Every command that looks into a process starts here.
 */
#pragma once

#include "symres/mono/runtime.h"
#include "symres/proc.h"

typedef struct AddressSpace AddressSpace;

/* Opens a running process. Fails with the cause and remedy if it is gone, foreign or 32-bit. */
AddressSpace *address_space_open(pid_t pid, GError **error);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

const Proc *address_space_proc(const AddressSpace *space);
Memory *address_space_memory(const AddressSpace *space); /* live, not cached */

/* The runtime, once it has been validated; otherwise NULL, saying why. */
MonoRuntime *address_space_runtime(AddressSpace *space, GError **error);
