/* Samples the collectors' slow paths by bytes, traces short runs of objects, or counts them all. */
#include "bpf/alloc.h"
#include "bpf/capture.h"
#include "bpf/probe.h"

#define SGEN_LARGEST_SMALL 8000 /* SGEN_MAX_SMALL_OBJ_SIZE */
#define SMALLEST_OBJECT 16
#define ALIGN_OBJECT(size) (((size) + 7) & ~7ULL)
/* So that a sudden flood thins out long before user space has noticed. */
#define SAMPLES_PER_DOUBLING 96
#define MOST_DOUBLINGS 20
#define FLOOD_HITS 1000 /* in one period: ten times what may stay */
/* With --exact-alloc, each place has this many stacks taken, and then ever fewer. */
#define FIRST_STACKS 32
#define SPARSEST_STACKS 256

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, ALLOC_GATES);
    __type(key, __u32);
    __type(value, struct alloc_gate);
} alloc_gates SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct alloc_trace);
} alloc_traced SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1 << 16);
    __type(key, struct alloc_place);
    __type(value, struct alloc_tally);
} alloc_tallies SEC(".maps");

static __always_inline bool is_in_boehm(union alloc_tag tag)
{
    return tag.role == ALLOC_ROLE_FREE_LIST || tag.role == ALLOC_ROLE_SHARED ||
           tag.role == ALLOC_ROLE_MIDDLE;
}

/* 0 if Boehm was called for the runtime's own memory rather than for an object. */
static __always_inline __u64 find_vtable(const struct probe *probe, const struct alloc_gate *gate,
                                         union alloc_tag tag)
{
    if (!is_in_boehm(tag))
        return probe_argument(probe, ALLOC_ARGUMENT_VTABLE);
    __u64 from = user_pointer(PT_REGS_SP(probe->registers) + tag.return_offset);
    __u64 argument = 0;
    for (int i = 0; i < ALLOC_CALLERS; i++)
        if (from >= gate->callers[i].start && from < gate->callers[i].end)
            argument = gate->callers[i].vtable_argument;
    if (argument == ALLOC_ARGUMENT_VTABLE)
        return probe_argument(probe, ALLOC_ARGUMENT_VTABLE);
    return argument ? probe_argument(probe, ALLOC_ARGUMENT_VTABLE + 1) : 0;
}

/*
 * Picks one hit for each `interval` of bytes. Each stratum counts its own, so that the shares of
 * the classes are steadier than if picks were independent. Turns vary, to keep step with no cycle.
 */
static __always_inline bool is_picked(struct alloc_gate *gate, __u64 kind, __u64 bytes,
                                      __u64 interval)
{
    __s32 *turn = &gate->turns[hash_mix(1, kind) % ALLOC_STRATA];
    __s32 left = *turn - (__s32)(bytes * ALLOC_TURN / interval);
    *turn = left > 0 ? left : left + ALLOC_TURN / 2 + bpf_get_prandom_u32() % ALLOC_TURN;
    return left <= 0;
}

struct free_list {
    __u64 link, length;
};

static long count_link(__u32 index, struct free_list *list)
{
    list->link = user_pointer(list->link);
    list->length += list->link != 0;
    return !list->link;
}

static __always_inline bool send_with_buffer(struct alloc_record *record, __u64 buffer)
{
    if (!record->used)
        return record_send(record, sizeof *record, false);
    struct alloc_record *whole = bpf_ringbuf_reserve(&ring, sizeof *whole + ALLOC_BLOCK, 0);
    if (!whole)
        return false;
    *whole = *record;
    __u64 used = *(volatile __u16 *)&record->used;
    if (used > ALLOC_BLOCK || bpf_probe_read_user(whole->buffer, used, (void *)buffer))
        whole->used = 0;
    bpf_ringbuf_submit(whole, ring_wake_flag(false));
    return true;
}

/* A thread's cursors lie side by side. */
static __always_inline struct alloc_filling *find_filling(struct alloc_gate *gate, __u64 cursor)
{
    return &gate->filling[cursor / sizeof cursor % ALLOC_FILLING];
}

/* A list runs down its block, and is short if some objects in that live on. */
static __always_inline void measure_list(struct alloc_gate *gate, struct alloc_record *sample)
{
    struct free_list list = {.link = sample->cursor};
    bpf_loop(ALLOC_BLOCK / SMALLEST_OBJECT, count_link, &list, 0);
    __u64 size = ALIGN_OBJECT(sample->size);
    sample->bytes = sample->bytes * list.length * size / ALLOC_BLOCK;

    __u64 head = user_pointer(sample->cursor), stride = head - user_pointer(head);
    if (stride >= size && stride < 2 * size && list.length == ALLOC_BLOCK / stride)
        *find_filling(gate, sample->cursor) =
            (struct alloc_filling){sample->cursor, head - head % ALLOC_BLOCK, stride};
}

static __always_inline void send_if_filled(struct alloc_gate *gate, __u64 cursor)
{
    struct alloc_filling *filling = find_filling(gate, cursor);
    if (filling->cursor != cursor)
        return;
    filling->cursor = 0;
    struct alloc_record filled = {.header.kind = ALLOC_FILLED,
                                  .size = filling->stride,
                                  .cursor = cursor,
                                  .used = ALLOC_BLOCK - ALLOC_BLOCK % filling->stride};
    if (record_begin(&filled.header, SOURCE_ALLOC))
        send_with_buffer(&filled, filling->block);
}

/* A thread takes its first 4 KB of each size from the shared lists, and only then gets its own. */
static __always_inline bool is_first_list(struct alloc_gate *gate, union alloc_tag tag, __u32 list)
{
    __u64 own = hash_mix(hash_mix(1, bpf_get_current_pid_tgid()), list);
    __u32 *unlisted = &gate->unlisted[own % ALLOC_FILLING], hash = own >> 32;
    bool first = tag.role == ALLOC_ROLE_FREE_LIST && *unlisted == hash;
    if (first || tag.role != ALLOC_ROLE_FREE_LIST)
        *unlisted = first ? 0 : hash;
    return first;
}

static __always_inline void send_flood(void)
{
    struct record_header flood = {.kind = ALLOC_FLOOD};
    if (record_begin(&flood, SOURCE_ALLOC))
        record_send(&flood, sizeof flood, URGENCY_NOW);
}

SEC("uprobe")
int alloc_slow_path(struct pt_regs *registers)
{
    struct probe probe;
    if (!probe_begin(&probe, registers))
        return 0;
    union alloc_tag tag = {.bits = probe.site->tag};
    struct alloc_gate *gate = bpf_map_lookup_elem(&alloc_gates, &(__u32){tag.gate});
    if (!gate)
        return 0;
    enum alloc_group group = alloc_role_group(tag.role);
    if (__sync_fetch_and_add(&gate->hits[group], 1) == FLOOD_HITS &&
        gate->open_until == ALLOC_ALWAYS)
        send_flood();

    struct alloc_record sample = {.header.kind = tag.role};
    sample.size = probe_argument(&probe, ALLOC_ARGUMENT_SIZE);
    if (tag.role != ALLOC_ROLE_SHARED && gate->least_shared && sample.size >= gate->least_shared)
        return 0;
    __u64 doublings = gate->samples / SAMPLES_PER_DOUBLING;
    __u64 large_interval = group == ALLOC_LARGE ? gate->large_interval : 0;
    sample.certain = large_interval && !doublings && sample.size >= large_interval;
    sample.steady = sample.certain || (large_interval && gate->open_until != ALLOC_ALWAYS);
    if (tag.role == ALLOC_ROLE_LOCKED && sample.size <= SGEN_LARGEST_SMALL) {
        __sync_fetch_and_add(&gate->full_nurseries, 1);
        return 0;
    }
    bool open = bpf_ktime_get_ns() <= gate->open_until;
    if (!open && !sample.steady)
        return 0;

    __u64 bytes = tag.role == ALLOC_ROLE_FREE_LIST ? ALLOC_BLOCK : ALIGN_OBJECT(sample.size);
    __u64 tlab[2] = {}; /* tlab_start and tlab_next */
    sample.cursor = probe_argument(&probe, ALLOC_ARGUMENT_CURSOR);
    if (tag.role == ALLOC_ROLE_FREE_LIST)
        send_if_filled(gate, sample.cursor);
    if (tag.role == ALLOC_ROLE_TLAB) {
        bpf_probe_read_user(tlab, sizeof tlab, (void *)sample.cursor - sizeof *tlab);
        sample.used = tlab[1] - tlab[0] <= ALLOC_BLOCK ? tlab[1] - tlab[0] : 0;
        /* A collection has taken the buffer away: then this object is all that there is to see. */
        bytes = sample.used ? sample.used : bytes;
    }
    sample.bytes = bytes;
    __u64 vtable = find_vtable(&probe, gate, tag);
    sample.list = (sample.size + ALLOC_GRANULE - 1) / ALLOC_GRANULE * ALLOC_LIST_KINDS + tag.lists;
    bool first_list = open && vtable && is_in_boehm(tag) && is_first_list(gate, tag, sample.list);
    if (!sample.certain) {
        __u64 interval = (sample.steady ? large_interval : gate->interval)
                         << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
        if (open) {
            /* For each free list, Boehm sweeps and clears a whole block. */
            __sync_fetch_and_add(&gate->open_hits,
                                 tag.role == ALLOC_ROLE_FREE_LIST ? ALLOC_COLD_HITS : 1);
            __sync_fetch_and_add(&gate->bytes, bytes);
        }
        if (bytes < interval) {
            if (!is_picked(gate, hash_mix(vtable, sample.size), bytes, interval))
                return 0;
            sample.bytes = interval;
        }
    }

    if (!vtable || !record_begin(&sample.header, SOURCE_ALLOC))
        return 0;
    sample.thread_pointer = bpf_get_current_task_btf()->thread.fsbase;
    sample.hits = sample.steady ? open : sample.bytes / bytes;
    sample.unused = first_list ? sample.bytes / 2 : 0;
    if (tag.role == ALLOC_ROLE_FREE_LIST)
        measure_list(gate, &sample);
    sample.klass = user_pointer(vtable + probe.site->layout.vtable_class);
    capture_class(&sample.header, &probe.site->layout, sample.klass);
    sample.stack = capture_stack(&sample.header, nullptr);
    __sync_fetch_and_add(&gate->samples, 1);
    __u64 spent = bpf_ktime_get_ns() - sample.header.time;
    __sync_fetch_and_add(&gate->sampling_ns, spent);
    __sync_fetch_and_add(&gate->open_sampling_ns, open ? spent : 0);
    if (!send_with_buffer(&sample, tlab[0]))
        event_lose(SOURCE_ALLOC, LOSS_BUFFER_FULL);
    return 0;
}

/* Gives 1 because only then does the kernel count the hit, and disarm the watchpoint in the end. */
SEC("perf_event")
int alloc_trace_hit(void *context)
{
    struct alloc_trace *trace = bpf_map_lookup_elem(&alloc_traced, &(__u32){0});
    if (!trace)
        return 1;
    struct alloc_trace_record hit = {.header.kind = ALLOC_TRACE_HIT, .cursor = trace->cursor};
    if (trace->hits++ >= ALLOC_TRACE_HITS || !record_begin(&hit.header, SOURCE_ALLOC))
        return 1;
    hit.value = user_pointer(hit.cursor);
    hit.tlab_start = user_pointer(hit.cursor - sizeof(__u64));
    bpf_probe_read_user(hit.previous, sizeof hit.previous, (void *)trace->values[0]);
    bpf_probe_read_user(hit.first, sizeof hit.first, (void *)hit.tlab_start);
    trace->values[0] = trace->values[1];
    trace->values[1] = hit.value;
    hit.stack = capture_stack(&hit.header, nullptr);
    record_send(&hit, sizeof hit, false);
    return 1;
}

/*
 * Counts each object at its place, which belongs to one thread and so needs no atomics. An object
 * picked at random has its stack taken, and takes along those counted since the last.
 */
SEC("uprobe")
int alloc_each(struct pt_regs *registers)
{
    struct alloc_tally_record record = {};
    struct probe probe;
    __u32 process = current_process();
    if (!process || !probe_begin(&probe, registers))
        return 0;
    __u64 size = ALIGN_OBJECT(probe_argument(&probe, ALLOC_ARGUMENT_SIZE));
    __u64 vtable = probe_argument(&probe, ALLOC_ARGUMENT_VTABLE);
    record.place = (struct alloc_place){user_pointer(vtable + probe.site->layout.vtable_class),
                                        PT_REGS_SP(registers), process, unloads};
    struct alloc_tally *tally = nullptr;
    if (size <= SGEN_LARGEST_SMALL) {
        tally = bpf_map_lookup_elem(&alloc_tallies, &record.place);
        if (!tally && !bpf_map_update_elem(&alloc_tallies, &record.place, &record.tally, BPF_ANY))
            tally = bpf_map_lookup_elem(&alloc_tallies, &record.place);
    }
    record.tally.bytes = size;
    record.tally.objects = 1;
    if (tally) {
        record.tally.bytes = tally->bytes += size;
        record.tally.objects = ++tally->objects;
        __u64 one_in = 1 + tally->seen++ / FIRST_STACKS;
        if (bpf_get_prandom_u32() % (one_in < SPARSEST_STACKS ? one_in : SPARSEST_STACKS))
            return 0;
    }
    if (!record_begin(&record.header, SOURCE_ALLOC))
        return 0;
    capture_class(&record.header, &probe.site->layout, record.place.klass);
    record.tally.stack = capture_stack(&record.header, nullptr);
    if (tally)
        tally->tid = record.header.tid;
    bool sent = record_send(&record, sizeof record, false);
    if (sent && tally) {
        tally->bytes = tally->objects = 0;
        tally->stack = record.tally.stack;
    } else if (!sent && !tally) {
        event_lose(SOURCE_ALLOC, LOSS_BUFFER_FULL);
    }
    return 0;
}
