#include "loader/clock.h"

#include <glib.h>

/* What our time namespace adds to CLOCK_MONOTONIC. BPF and perf events do not add it. */
static int64_t namespace_offset;

static __attribute__((constructor)) void read_namespace_offset(void)
{
    static const char label[] = "monotonic";
    g_autofree char *text = nullptr;
    if (!g_file_get_contents("/proc/self/timens_offsets", &text, nullptr, nullptr) ||
        !g_str_has_prefix(text, label))
        return;
    char *nanoseconds;
    namespace_offset = g_ascii_strtoll(text + strlen(label), &nanoseconds, 10) * NS_PER_SECOND;
    namespace_offset += g_ascii_strtoll(nanoseconds, nullptr, 10);
}

uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec - namespace_offset;
}

struct timespec clock_left(uint64_t until)
{
    uint64_t now = clock_now(), left = until > now ? until - now : 0;
    return (struct timespec){left / NS_PER_SECOND, left % NS_PER_SECOND};
}
