/* Puts a perf map where perf and bpftrace look for a process's. */
#pragma once

#include "symres/proc.h"

typedef struct PerfMapFile PerfMapFile;

/* Writes nothing yet. Fails if the process itself is writing the map, as with --jitmap. */
PerfMapFile *perf_map_file_new(const Proc *proc, GError **error);
void perf_map_file_free(PerfMapFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMapFile, perf_map_file_free)

/* Replaces the map at one stroke. Gives where it now is, for a message, or nullptr on failure. */
char *perf_map_file_write(const PerfMapFile *file, const char *text, GError **error);
