/*
 * SGen allocates most objects inline, where no probe sees them, unless MONO_GC_DEBUG says
 * no-managed-allocator. Boehm ignores the option.
 */
#pragma once

#include "loader/source.h"

/* Adds the option to those that a launched program gets. Call it from `prepare`. */
void gc_debug_disable_managed_allocator(Recorder *recorder);

/* Whether the process was started with it. */
bool gc_debug_managed_allocator_disabled(const Process *process);
