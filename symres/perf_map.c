/*
 * Under --jitmap, Mono unlinks /tmp/perf-PID.map, creates it anew, and adds a line for each method
 * through stdio's buffer, so the file usually ends in mid-line. Nothing removes it at exit, so it
 * may be left from an earlier process with the same pid. /tmp is open to every user.
 */
#include "symres/perf_map.h"

#include "symres/descriptor.h"
#include "symres/perf_map_lines.h"

#include <sys/stat.h>

enum {
    MAX_FILE_MB = 256,
    READ_SIZE = 65536,
    TAIL_SIZE = 256,
    FILE_CLOCK_LAG = 20000, /* microseconds by which a file's time can trail the clock's */
};

struct PerfMap {
    Proc *proc;
    char *path;
    int64_t process_start;
    char *refusal;       /* why the file is not used, or nullptr */
    PerfMapLines *lines; /* nullptr until a file is accepted */
    struct stat seen;    /* the file when it was last read */
    off_t offset;
    char tail[TAIL_SIZE]; /* the bytes before `offset` */
};

PerfMap *perf_map_new(const Proc *proc)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->proc = proc_ref(proc);
    map->path = g_strdup_printf("/tmp/perf-%d.map", proc_inner_pid(proc));
    map->process_start = proc_start_time(proc);
    return map;
}

void perf_map_free(PerfMap *map)
{
    if (!map)
        return;
    perf_map_lines_free(map->lines);
    g_free(map->refusal);
    proc_free(map->proc);
    g_free(map->path);
    g_free(map);
}

static void refuse(PerfMap *map, char *refusal)
{
    g_free(map->refusal);
    map->refusal = refusal;
    g_clear_pointer(&map->lines, perf_map_lines_free);
}

static int64_t modified_at(const struct stat *status)
{
    return status->st_mtim.tv_sec * (double)G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000.0;
}

static void read_tail(const PerfMap *map, int fd, char tail[TAIL_SIZE])
{
    size_t size = MIN(map->offset, TAIL_SIZE);
    memset(tail, 0, TAIL_SIZE);
    if (pread(fd, tail, size, map->offset - size) < 0)
        memset(tail, 0, TAIL_SIZE);
}

/* Whether the file has only grown since it was last read, and not been replaced or rewritten. */
static bool was_appended_to(const PerfMap *map, int fd, const struct stat *status)
{
    char tail[TAIL_SIZE];
    read_tail(map, fd, tail);
    return map->lines && status->st_ino == map->seen.st_ino && status->st_size > map->offset &&
           memcmp(tail, map->tail, TAIL_SIZE) == 0;
}

static void read_new_lines(PerfMap *map, int fd, const struct stat *status)
{
    if (!was_appended_to(map, fd, status)) {
        refuse(map, nullptr);
        map->lines = perf_map_lines_new();
        map->offset = 0;
    }
    map->seen = *status;
    g_autofree char *buffer = g_malloc(READ_SIZE);
    ssize_t count;
    while ((count = pread(fd, buffer, MIN(READ_SIZE, status->st_size - map->offset), map->offset)) >
           0) {
        perf_map_lines_add(map->lines, buffer, count);
        map->offset += count;
    }
    read_tail(map, fd, map->tail);
}

static void catch_up(PerfMap *map)
{
    g_autoptr(GError) error = nullptr;
    g_auto(Descriptor) fd = proc_open_own_file(map->proc, map->path, &error);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        /* What was read stays true if the file is merely deleted. */
        if (error && error->code != G_FILE_ERROR_NOENT)
            refuse(map, g_strdup(error->message));
    } else if (modified_at(&status) < map->process_start - FILE_CLOCK_LAG) {
        refuse(map, g_strdup_printf("%s is older than the process", map->path));
    } else if (status.st_size > MAX_FILE_MB << 20) {
        refuse(map, g_strdup_printf("%s is over %d MB", map->path, MAX_FILE_MB));
    } else if (!map->lines || status.st_ino != map->seen.st_ino ||
               status.st_size != map->seen.st_size ||
               modified_at(&status) != modified_at(&map->seen)) {
        read_new_lines(map, fd, &status);
    }
}

const char *perf_map_name(PerfMap *map, uint64_t address)
{
    catch_up(map);
    return map->lines ? perf_map_lines_name(map->lines, address) : nullptr;
}

char *perf_map_notice(PerfMap *map)
{
    catch_up(map);
    if (map->refusal)
        return g_strconcat("ignored the perf map: ", map->refusal, nullptr);
    size_t ignored = map->lines ? perf_map_lines_ignored(map->lines) : 0;
    return ignored ? g_strdup_printf("ignored %zu malformed or unfinished line%s of %s", ignored,
                                     ignored == 1 ? "" : "s", map->path)
                   : nullptr;
}
