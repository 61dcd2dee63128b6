/*
 * Where each string was built, by a hash of its text, which finds it again after the collector
 * has moved it or corlib has copied it. The table has a fixed size, and holds no text.
 */
#pragma once

#include "bpf/path.h"
#include "loader/sources/path_calls.h"
#include "loader/stack_table.h"

typedef struct PathOrigins PathOrigins;

/* Borrows all three. */
PathOrigins *path_origins_new(Journal *journal, StackTable *stacks, PathCalls *calls);
void path_origins_free(PathOrigins *origins);

void path_origins_add(PathOrigins *origins, const struct path_string_record *string);

/*
 * The stack that built the path of an access, or a marker that says why there is no single one.
 * 0 if no such string has been made since recording began, as far as was seen.
 */
StackId path_origins_find(PathOrigins *origins, const struct path_access_record *access);

/* Call it at every flush, to keep the stacks. */
void path_origins_flush(PathOrigins *origins);
