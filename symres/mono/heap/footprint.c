/*
 * /proc/PID/smaps gives each mapping's resident bytes, but the kernel joins neighbouring anonymous
 * mappings, so one may hold heap blocks, malloc's memory and a stack. /proc/PID/pagemap says which
 * pages of each part are resident. Mono's compiled code is the anonymous executable memory.
 */
#include "symres/mono/heap/footprint.h"

#include "symres/descriptor.h"
#include "symres/mono/heap/spaces.h"
#include "symres/thread_local.h"

#include <fcntl.h>
#include <string.h>

/* Documentation/admin-guide/mm/pagemap.rst */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

enum {
    PAGES_PER_READ = 4096
};

typedef struct {
    uint64_t start;
    uint64_t resident, shared, swapped;
} Usage;

/* Ranges in order, which are visited along with the mappings. */
typedef struct {
    const GArray *ranges;
    guint next;
} Cursor;

static uint64_t count_pages(int pagemap, AddressRange range, uint64_t flags)
{
    uint64_t entries[PAGES_PER_READ], count = 0, end = range.end / MEMORY_PAGE_SIZE;
    for (uint64_t page = range.start / MEMORY_PAGE_SIZE; page < end; page += PAGES_PER_READ) {
        ssize_t size = pread(pagemap, entries, MIN(end - page, PAGES_PER_READ) * sizeof *entries,
                             page * sizeof *entries);
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++)
            count += (entries[i] & flags) == flags;
    }
    return count;
}

static uint64_t resident_in(int pagemap, Cursor *cursor, const Mapping *mapping, const Usage *usage)
{
    /* A page that was only ever read is the kernel's page of zeros: present, but nobody's own. */
    uint64_t flags = usage->shared ? PAGE_PRESENT : PAGE_PRESENT | PAGE_EXCLUSIVE, pages = 0;
    for (; cursor->next < cursor->ranges->len; cursor->next++) {
        AddressRange range = g_array_index(cursor->ranges, AddressRange, cursor->next);
        AddressRange common = {MAX(range.start, mapping->start), MIN(range.end, mapping->end)};
        pages += count_pages(pagemap, common, flags);
        if (range.end > mapping->end)
            break;
    }
    return pages * MEMORY_PAGE_SIZE;
}

/* A thread's pointer lies at the top of its stack, except in the main thread. */
static GArray *find_stacks(const Proc *proc, Memory *memory, const Maps *maps)
{
    GArray *stacks = g_array_new(false, false, sizeof(AddressRange));
    g_autoptr(GArray) tids = proc_list_threads(proc);
    for (guint i = 0; tids && i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        uint64_t pointer = tid == proc_pid(proc) ? 0 : thread_local_pointer(memory, tid);
        const Mapping *mapping = maps_find(maps, pointer);
        if (mapping)
            g_array_append_val(stacks,
                               ((AddressRange){mapping->start, pointer + MEMORY_PAGE_SIZE}));
    }
    sort_by_address(stacks);
    return stacks;
}

static FootprintPart part_of(const Mapping *mapping)
{
    if (mapping->inode || !strcmp(mapping->path, "[vdso]"))
        return FOOTPRINT_FILES;
    if (!strcmp(mapping->path, "[stack]"))
        return FOOTPRINT_STACKS;
    return mapping->executable ? FOOTPRINT_JIT_CODE : FOOTPRINT_NATIVE;
}

static uint64_t field_bytes(const char *line, const char *label)
{
    return g_str_has_prefix(line, label) ? g_ascii_strtoull(line + strlen(label), nullptr, 10) << 10
                                         : 0;
}

/* Splits smaps into the text that maps would have, and a Usage for each of its lines. */
static Maps *parse_smaps(char *smaps, GArray *usages)
{
    g_autoptr(GString) headings = g_string_new(nullptr);
    for (char *line; (line = strsep(&smaps, "\n"));) {
        if (*line && !g_ascii_isupper(*line)) {
            g_string_append_printf(headings, "%s\n", line);
            g_array_append_val(usages, (Usage){.start = g_ascii_strtoull(line, nullptr, 16)});
        } else if (usages->len) {
            Usage *usage = &g_array_index(usages, Usage, usages->len - 1);
            usage->resident += field_bytes(line, "Rss:");
            usage->shared += field_bytes(line, "Shared_Dirty:");
            usage->swapped += field_bytes(line, "Swap:");
        }
    }
    return maps_parse(headings->str, headings->len);
}

/* Moves bytes, as many as there are, from one count to another. */
static void move(uint64_t *from, uint64_t *to, uint64_t bytes)
{
    bytes = MIN(bytes, *from);
    *from -= bytes;
    *to += bytes;
}

bool footprint_measure(const Proc *proc, Memory *memory, const GArray *managed,
                       uint64_t more_managed, Footprint *footprint)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", proc_pid(proc));
    g_auto(Descriptor) pagemap = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *smaps = proc_read_file(proc, "smaps", nullptr);
    if (pagemap < 0 || !smaps)
        return false;
    g_autoptr(GArray) usages = g_array_new(false, false, sizeof(Usage));
    g_autoptr(Maps) maps = parse_smaps(smaps, usages);
    if (!maps_count(maps))
        return false;

    g_autoptr(GArray) stack_ranges = find_stacks(proc, memory, maps);
    Cursor heap = {managed, 0}, stacks = {stack_ranges, 0};
    *footprint = (Footprint){};
    uint64_t *parts = footprint->resident;
    for (guint i = 0, next = 0; i < usages->len && next < maps_count(maps); i++) {
        const Mapping *mapping = maps_at(maps, next);
        const Usage *usage = &g_array_index(usages, Usage, i);
        if (usage->start != mapping->start)
            continue; /* listed twice, as happens in a busy process */
        next++;
        uint64_t rest = usage->resident;
        move(&rest, &parts[FOOTPRINT_MANAGED], resident_in(pagemap, &heap, mapping, usage));
        move(&rest, &parts[FOOTPRINT_STACKS], resident_in(pagemap, &stacks, mapping, usage));
        parts[part_of(mapping)] += rest;
        footprint->swapped += usage->swapped;
    }
    move(&parts[FOOTPRINT_NATIVE], &parts[FOOTPRINT_MANAGED], more_managed);
    return true;
}
