/* From IL offsets to files and lines, by an .mdb or a Portable PDB that matches the assembly. */
#pragma once

#include "symres/metadata/assembly.h"
#include "symres/proc.h"

typedef struct SourceLines SourceLines;

/* Looks inside the assembly, then beside `path` (may be NULL). NULL if nothing matches. */
SourceLines *source_lines_open(Assembly *assembly, const Proc *proc, const char *path);
void source_lines_free(SourceLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceLines, source_lines_free)

/* `file` lives as long as `lines`. */
bool source_lines_find(SourceLines *lines, uint32_t token, uint32_t il_offset, const char **file,
                       uint32_t *line);
