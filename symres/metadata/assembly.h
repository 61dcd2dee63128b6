/* An assembly's ECMA-335 metadata. Its strings are as the file has them, not checked to be UTF-8.
 */
#pragma once

#include "symres/memory.h"
#include "symres/metadata/tables.h"

typedef struct Assembly Assembly;

/* Copies the metadata of the PE file that lies, unexpanded, at `address`: no more than that. */
Assembly *assembly_read(Memory *memory, uint64_t address, uint64_t size, GError **error);

/* The same from an open file, which the caller may then close. */
Assembly *assembly_read_file(int fd, GError **error);
void assembly_free(Assembly *assembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembly, assembly_free)

const char *assembly_name(const Assembly *assembly);
const char *assembly_mvid(const Assembly *assembly); /* as Mono prints it */
uint32_t assembly_method_count(const Assembly *assembly);

/* "Namespace.Class:Method (args)" for a MethodDef token, as Mono spells it; nullptr if malformed.
 */
char *assembly_method_name(Assembly *assembly, uint32_t token);

/* False for abstract, extern and runtime-provided methods. */
bool assembly_method_has_body(const Assembly *assembly, uint32_t token);

/* Borrowed, for type_name.h and method_name.h. */
Tables *assembly_tables(const Assembly *assembly);

/* The PDB_ID_SIZE bytes that its Portable PDB starts with, or nullptr. */
const uint8_t *assembly_pdb_id(const Assembly *assembly);

/* Borrowed: the debug directory's entry, still compressed; or nullptr. */
GBytes *assembly_embedded_pdb(const Assembly *assembly);
