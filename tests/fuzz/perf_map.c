#include "symres/perf_map_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Where the file is cut between two reads must make no difference. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    g_autoptr(PerfMapLines) whole = perf_map_lines_new();
    g_autoptr(PerfMapLines) halves = perf_map_lines_new();
    perf_map_lines_add(whole, text, size);
    perf_map_lines_add(halves, text, size / 2);
    perf_map_lines_add(halves, text + size / 2, size - size / 2);
    g_assert(perf_map_lines_ignored(whole) == perf_map_lines_ignored(halves));
    for (uint64_t address = -64; address != 512; address += 4)
        g_assert_cmpstr(perf_map_lines_name(whole, address), ==,
                        perf_map_lines_name(halves, address));
    return 0;
}
