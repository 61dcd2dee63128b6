/* The contents of a perf map: `START SIZE NAME` lines in hex, each overriding those before it. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct PerfMapLines PerfMapLines;

PerfMapLines *perf_map_lines_new(void);
void perf_map_lines_free(PerfMapLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMapLines, perf_map_lines_free)

/* Takes the next piece of the file, cut anywhere. A line counts once its newline has come. */
void perf_map_lines_add(PerfMapLines *lines, const char *text, size_t size);

/* Lives as long as `lines`. nullptr if no line covers `address`, or the last that does has no name.
 */
const char *perf_map_lines_name(PerfMapLines *lines, uint64_t address);

/* How many lines are malformed, over 64 KB, or still unfinished. */
size_t perf_map_lines_ignored(const PerfMapLines *lines);
