/* An assembly's ECMA-335 metadata. */
#pragma once

#include "symres/memory.h"

typedef struct Assembly Assembly;

/* Copies the metadata of the PE file that lies, unexpanded, at `address`: no more than that. */
Assembly *assembly_read(Memory *memory, uint64_t address, uint64_t size, GError **error);

/* The same from an open file, which it borrows. */
Assembly *assembly_read_file(int fd, GError **error);
void assembly_free(Assembly *assembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembly, assembly_free)

const char *assembly_name(const Assembly *assembly);
const char *assembly_mvid(const Assembly *assembly); /* as Mono prints it */
uint32_t assembly_method_count(const Assembly *assembly);

/* "Namespace.Class:Method (args)" for a MethodDef token, as Mono spells it; NULL if malformed. */
char *assembly_method_name(Assembly *assembly, uint32_t token);
