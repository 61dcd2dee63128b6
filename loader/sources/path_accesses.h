/*
 * Makes samples of the paths that are right only on Windows. One call such as File.Exists fails
 * in several system calls, and counts as one access.
 */
#pragma once

#include "loader/source.h"
#include "loader/sources/path_origins.h"

typedef struct PathAccesses PathAccesses;

/* Borrows all three. */
PathAccesses *path_accesses_new(Recorder *recorder, PathCalls *calls, PathOrigins *origins);
void path_accesses_free(PathAccesses *accesses);

/* `unseen` is the marker for a path whose string was not seen being built. */
void path_accesses_add(PathAccesses *accesses, Process *process,
                       const struct path_access_record *access, const char *unseen);

/* Writes the process's accesses that began before `time`. Call it at every flush. */
void path_accesses_settle(PathAccesses *accesses, Process *process, uint64_t time);
