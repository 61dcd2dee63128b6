#include "loader/mapping_watch.h"

#include "loader/clock.h"
#include "loader/error.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    PAGES_PER_CPU = 16,
    /* With more than this in a buffer, a notice with a long path may not have fitted. */
    NEARLY_FULL = PAGES_PER_CPU * 4096 - 2 * PATH_MAX,
};

/* PERF_RECORD_MMAP2. The path is followed by the time. */
typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, size, offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[];
} KernelNotice;

typedef struct {
    uint64_t time;
    pid_t pid;
    Mapping mapping;
    char path[];
} Notice;

struct MappingWatch {
    MappingHandler handler;
    void *data;
    int map; /* that libbpf wants to put the events in */
    struct perf_buffer *buffer;
    GQueue notices;
    uint64_t read_at;
    size_t bytes_read; /* since `read_at` */
    bool lost;
};

static int by_time(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    uint64_t first = ((const Notice *)a)->time, second = ((const Notice *)b)->time;
    return (first > second) - (first < second);
}

static enum bpf_perf_event_ret queue_notice(void *data, G_GNUC_UNUSED int cpu,
                                            struct perf_event_header *header)
{
    MappingWatch *watch = data;
    /* The kernel tells of a loss only with that CPU's next notice, which may never come. */
    watch->bytes_read += header->size;
    watch->lost |= header->type == PERF_RECORD_LOST || watch->bytes_read > NEARLY_FULL;
    if (header->type != PERF_RECORD_MMAP2)
        return LIBBPF_PERF_EVENT_CONT;
    const KernelNotice *from = (KernelNotice *)header;
    size_t path_size = strlen(from->path) + 1;
    Notice *notice = g_malloc(sizeof *notice + path_size);
    memcpy(notice->path, from->path, path_size);
    memcpy(&notice->time, (char *)header + header->size - sizeof notice->time, sizeof notice->time);
    notice->pid = from->pid;
    notice->mapping = (Mapping){
        .start = from->address,
        .end = from->address + from->size,
        .offset = from->offset,
        .device = makedev(from->major, from->minor),
        .inode = from->inode,
        .readable = from->protection & PROT_READ,
        .writable = from->protection & PROT_WRITE,
        .executable = true,
        .path = notice->path,
        .listed_at = g_get_real_time(),
    };
    g_queue_push_tail(&watch->notices, notice);
    return LIBBPF_PERF_EVENT_CONT;
}

MappingWatch *mapping_watch_new(MappingHandler handler, void *data, GError **error)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .mmap = true,
        .mmap2 = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = 1,
    };
    MappingWatch *watch = g_new(MappingWatch, 1);
    *watch = (MappingWatch){.handler = handler, .data = data};
    watch->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mprof_mappings", sizeof(int),
                                sizeof(int), libbpf_num_possible_cpus(), NULL);
    if (watch->map >= 0)
        watch->buffer =
            perf_buffer__new_raw(watch->map, PAGES_PER_CPU, &event, queue_notice, watch, NULL);
    if (watch->buffer)
        return watch;
    g_set_error(error, LOADER_ERROR, 0,
                "cannot open perf events: %s; run it with sudo, and outside "
                "any sandbox that filters perf_event_open",
                g_strerror(errno));
    mapping_watch_free(watch);
    return NULL;
}

void mapping_watch_free(MappingWatch *watch)
{
    perf_buffer__free(watch->buffer);
    if (watch->map >= 0)
        close(watch->map);
    g_queue_clear_full(&watch->notices, g_free);
    g_free(watch);
}

int mapping_watch_fd(const MappingWatch *watch)
{
    return perf_buffer__epoll_fd(watch->buffer);
}

void mapping_watch_deliver(MappingWatch *watch, uint64_t time)
{
    if (time > watch->read_at) {
        watch->read_at = clock_now();
        watch->bytes_read = 0;
        perf_buffer__consume(watch->buffer);
        g_queue_sort(&watch->notices, by_time, NULL);
    }
    const Notice *next;
    while ((next = g_queue_peek_head(&watch->notices)) && next->time <= time) {
        g_autofree Notice *notice = g_queue_pop_head(&watch->notices);
        watch->handler(notice->pid, &notice->mapping, notice->time, watch->data);
    }
    if (watch->lost) {
        watch->lost = false;
        watch->handler(0, NULL, time, watch->data);
    }
}
