/* From IL offsets to files and lines, by an .mdb or a Portable PDB that matches the assembly. */
#pragma once

#include "symres/metadata/symbol_file.h"
#include "symres/proc.h"

typedef struct SourceLines SourceLines;

/* False if source_lines_open is sure to find nothing. That saves copying the whole metadata. */
bool source_lines_may_exist(const Extent *assembly, const Proc *proc, const char *path);

/*
 * Looks inside the assembly, which must outlive the result, then beside `path` (may be nullptr).
 * nullptr if nothing matches.
 */
SourceLines *source_lines_open(Assembly *assembly, const Proc *proc, const char *path);

/* The same for symbols that are open already, which it takes. nullptr gives nullptr. */
SourceLines *source_lines_new(SymbolFile *symbols);
void source_lines_free(SourceLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceLines, source_lines_free)

/*
 * The line that Mono's stack traces give: compiler-made code counts as the line before it, and has
 * none at the start of a method. `file` lives as long as `lines` and may not be valid UTF-8.
 */
bool source_lines_find(SourceLines *lines, uint32_t token, uint32_t il_offset, const char **file,
                       uint32_t *line);

/* The line of the first code in the method that has one. */
bool source_lines_first(SourceLines *lines, uint32_t token, const char **file, uint32_t *line);
