/* A name for all the code that a runtime has written into memory of its own. */
#pragma once

#include "symres/address_space.h"

typedef struct CodeMap CodeMap;

/* Borrows `space`. The map is empty until its first update. */
CodeMap *code_map_new(AddressSpace *space, MonoRuntime *runtime);
void code_map_free(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

/*
 * Reads all the code afresh. Code that has been freed keeps its name until other code takes its
 * place. False, leaving the map as it was, once the runtime has gone.
 */
bool code_map_update(CodeMap *map);

size_t code_map_count(const CodeMap *map);

/* In the format of /tmp/perf-PID.map, in order of address and with no overlap. */
char *code_map_text(const CodeMap *map);
