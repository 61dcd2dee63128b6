/* /tmp/perf-PID.map, where a JIT may list its code as `START SIZE NAME` lines. */
#pragma once

#include "symres/proc.h"

typedef struct PerfMap PerfMap;

/* Reads nothing yet, and the file need not exist. Keeps a reference to `proc`. */
PerfMap *perf_map_new(const Proc *proc);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/*
 * The name on the last line that covers `address`, or nullptr, after reading whatever the process
 * has added to the file. It lives until the next call.
 */
const char *perf_map_name(PerfMap *map, uint64_t address);

/* One line on what was ignored and why, or nullptr if nothing was. Ask once, at the end. */
char *perf_map_notice(PerfMap *map);
