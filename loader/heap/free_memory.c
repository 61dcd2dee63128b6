/*
 * Our memory is charged to our control group and to each one above it, and the target may share
 * any of them. A group's inactive file cache counts as free, as it does in MemAvailable.
 */
#include "loader/heap/free_memory.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *controllers; /* as /proc/self/cgroup lists them */
    const char *mount, *limit, *usage, *cache;
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
    {"memory", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_inactive_file "},
};

/* The number after `label` in a file. A limit of "max" is absent. */
static uint64_t read_number(const char *folder, const char *name, const char *label,
                            uint64_t absent)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr), *text = nullptr;
    const char *found =
        g_file_get_contents(path, &text, nullptr, nullptr) ? strstr(text, label) : nullptr;
    if (!found)
        return absent;
    char *end;
    uint64_t number = g_ascii_strtoull(found + strlen(label), &end, 10);
    return end == found + strlen(label) ? absent : number;
}

/* In a container the lower folders of `group` may not exist, and the mount is its own group. */
static uint64_t free_in_groups(const Hierarchy *hierarchy, char *group)
{
    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat(hierarchy->mount, group, nullptr);
        uint64_t limit = read_number(folder, hierarchy->limit, "", UINT64_MAX);
        uint64_t used = read_number(folder, hierarchy->usage, "", 0);
        uint64_t cache = read_number(folder, "memory.stat", hierarchy->cache, 0);
        used -= MIN(used, cache);
        least = MIN(least, limit - MIN(limit, used));
    }
    return least;
}

FreeMemory free_memory_measure(void)
{
    FreeMemory free = {read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX) << 10,
                       "on this machine"};
    g_autofree char *text = nullptr;
    g_file_get_contents("/proc/self/cgroup", &text, nullptr, nullptr);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        g_auto(GStrv) fields = g_strsplit(line, ":", 3);
        for (size_t i = 0; g_strv_length(fields) == 3 && i < G_N_ELEMENTS(hierarchies); i++) {
            if (strcmp(fields[1], hierarchies[i].controllers) != 0)
                continue;
            uint64_t bytes = free_in_groups(&hierarchies[i], fields[2]);
            if (bytes < free.bytes)
                free = (FreeMemory){bytes, "under the limit of our control group"};
        }
    }
    return free;
}

void free_memory_volunteer(void)
{
    FILE *file = fopen("/proc/self/oom_score_adj", "we");
    if (!file)
        return;
    fputs("1000", file); /* OOM_SCORE_ADJ_MAX */
    fclose(file);
}
