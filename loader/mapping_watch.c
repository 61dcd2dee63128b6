/*
 * The kernel sends a notice of each thread's start and end along with those of mappings, and a
 * wake-up costs the sender an interrupt whether or not anyone waits. So the buffers that are read
 * wake nobody. Each CPU has a second, its bell, which does, and is paused while notices abound.
 */
#include "loader/mapping_watch.h"

#include "loader/clock.h"
#include "loader/error.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    PAGES_PER_CPU = 16,
    BUSY_BYTES = 512, /* a dozen short notices */
    BELL_PAGES = 2,   /* for a notice with the longest path */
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

/* More than a thread's notice takes, and less than any mapping's. */
#define WAKING_BYTES (sizeof(KernelNotice) + sizeof(uint64_t))

typedef struct {
    uint64_t time;
    pid_t pid;
    Mapping mapping;
    char path[];
} Notice;

typedef struct {
    size_t recent_bytes; /* since mapping_watch_is_busy last looked */
    bool paused;
} Cpu;

struct MappingWatch {
    MappingHandler handler;
    void *data;
    int map; /* that libbpf wants to put the events in */
    struct perf_buffer *buffer, *bells;
    Cpu *cpus; /* in the order of both */
    GQueue notices;
    uint64_t read_at;
    size_t bytes_read; /* of the buffer or bell that is being read */
    bool lost;
};

static int by_time(const void *a, const void *b, [[maybe_unused]] void *data)
{
    uint64_t first = ((const Notice *)a)->time, second = ((const Notice *)b)->time;
    return (first > second) - (first < second);
}

static enum bpf_perf_event_ret queue_notice(void *data, [[maybe_unused]] int cpu,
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

static enum bpf_perf_event_ret skip_notice(void *watch, [[maybe_unused]] int cpu,
                                           struct perf_event_header *header)
{
    ((MappingWatch *)watch)->bytes_read += header->size;
    return LIBBPF_PERF_EVENT_CONT;
}

static struct perf_buffer *open_buffers(MappingWatch *watch, size_t pages, uint32_t waking_bytes,
                                        perf_buffer_event_fn read)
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
        .wakeup_watermark = waking_bytes,
    };
    return perf_buffer__new_raw(watch->map, pages, &event, read, watch, nullptr);
}

MappingWatch *mapping_watch_new(MappingHandler handler, void *data, GError **error)
{
    MappingWatch *watch = g_new(MappingWatch, 1);
    *watch = (MappingWatch){.handler = handler, .data = data};
    watch->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mprof_mappings", sizeof(int),
                                sizeof(int), libbpf_num_possible_cpus(), nullptr);
    if (watch->map >= 0)
        watch->buffer = open_buffers(watch, PAGES_PER_CPU, UINT32_MAX, queue_notice);
    if (watch->buffer)
        watch->bells = open_buffers(watch, BELL_PAGES, WAKING_BYTES, skip_notice);
    if (watch->bells) {
        watch->cpus = g_new0(Cpu, perf_buffer__buffer_cnt(watch->bells));
        return watch;
    }
    g_set_error(error, LOADER_ERROR, 0,
                "cannot open perf events: %s; run it with sudo, and outside "
                "any sandbox that filters perf_event_open",
                g_strerror(errno));
    mapping_watch_free(watch);
    return nullptr;
}

void mapping_watch_free(MappingWatch *watch)
{
    perf_buffer__free(watch->bells);
    perf_buffer__free(watch->buffer);
    g_free(watch->cpus);
    if (watch->map >= 0)
        close(watch->map);
    g_queue_clear_full(&watch->notices, g_free);
    g_free(watch);
}

int mapping_watch_fd(const MappingWatch *watch)
{
    return perf_buffer__epoll_fd(watch->bells);
}

static size_t consume(MappingWatch *watch, struct perf_buffer *buffers, size_t index)
{
    watch->bytes_read = 0;
    perf_buffer__consume_buffer(buffers, index);
    return watch->bytes_read;
}

bool mapping_watch_is_busy(MappingWatch *watch)
{
    bool any = false;
    for (size_t i = 0; i < perf_buffer__buffer_cnt(watch->bells); i++) {
        Cpu *cpu = &watch->cpus[i];
        bool busy =
            consume(watch, watch->bells, i) > WAKING_BYTES || cpu->recent_bytes > BUSY_BYTES;
        if (busy != cpu->paused)
            ioctl(perf_buffer__buffer_fd(watch->bells, i), PERF_EVENT_IOC_PAUSE_OUTPUT, busy);
        *cpu = (Cpu){.paused = busy};
        any |= busy;
    }
    return any;
}

void mapping_watch_deliver(MappingWatch *watch, uint64_t time)
{
    if (time > watch->read_at) {
        watch->read_at = clock_now();
        for (size_t i = 0; i < perf_buffer__buffer_cnt(watch->buffer); i++)
            watch->cpus[i].recent_bytes += consume(watch, watch->buffer, i);
        g_queue_sort(&watch->notices, by_time, nullptr);
    }
    const Notice *next;
    while ((next = g_queue_peek_head(&watch->notices)) && next->time <= time) {
        g_autofree Notice *notice = g_queue_pop_head(&watch->notices);
        watch->handler(notice->pid, &notice->mapping, notice->time, watch->data);
    }
    if (watch->lost) {
        watch->lost = false;
        watch->handler(0, nullptr, time, watch->data);
    }
}
