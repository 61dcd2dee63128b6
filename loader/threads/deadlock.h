/* Cycles of threads that wait for one another with no timeout. */
#pragma once

#include "loader/threads/look.h"

/*
 * `views` holds ThreadView by tid. Gives the deadlocks, each a GPtrArray of borrowed views that
 * starts at its lowest tid. A cycle counts only if all its threads were seen in one look. The tids
 * of any other go into `doubtful`.
 */
GPtrArray *deadlocks_find(GHashTable *views, GHashTable *doubtful);
