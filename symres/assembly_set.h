/* The assemblies of one process, by MVID. Metadata and lines are read when first needed. */
#pragma once

#include "symres/address_space.h"
#include "symres/metadata/source_lines.h"
#include "symres/mono/names.h"

typedef struct AssemblySet AssemblySet;

typedef struct {
    char *name, *mvid;
    char *path; /* nullptr if it was loaded from memory */
} KnownAssembly;

/* Borrows `space`. */
AssemblySet *assembly_set_new(AddressSpace *space);
void assembly_set_free(AssemblySet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AssemblySet, assembly_set_free)

/* The entry for a loaded image, which outlives the image. nullptr for nullptr, or if it has no
 * MVID. */
const KnownAssembly *assembly_set_add(AssemblySet *set, const MonoImageInfo *image);

/* Looks among the process's images if need be. With no `mvid`, only a unique `name` will do. */
const KnownAssembly *assembly_set_find(AssemblySet *set, const char *name, const char *mvid);

/*
 * Adds the assembly at `path` if it has this MVID and the process does not list it, as it does not
 * while the runtime starts or once it has gone.
 */
void assembly_set_add_file(AssemblySet *set, const char *path, const char *mvid);

/* Every entry so far, as borrowed KnownAssembly. It only grows. */
const GPtrArray *assembly_set_list(const AssemblySet *set);

/* These are borrowed, or nullptr. They come from memory, or else from a file with the same MVID. */
Assembly *assembly_set_metadata(AssemblySet *set, const KnownAssembly *known);
SourceLines *assembly_set_lines(AssemblySet *set, const KnownAssembly *known);

/* An AotAssemblyFinder whose data is the set. */
Assembly *assembly_set_find_metadata(const char *name, const char *mvid, void *set);
