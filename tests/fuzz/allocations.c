/*
 * The input is a series of pages, each the target's memory at one reading: the collector's counts,
 * and a buffer of objects. They go through the whole estimate, whose figures must stay numbers.
 */
#include "symres/mono/alloc/blame.h"
#include "symres/mono/alloc/ledger.h"
#include "symres/mono/alloc/objects.h"
#include "tests/fuzz/repeating_memory.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Places in a page, which allocations.seeds knows too. */
enum {
    SAMPLE = 0,
    THREAD_LIST = 64,
    COUNTERS = 72,
    BUFFER = 2048,
    BASE = 0x10000,
    READING_NS = 20000000,
    READINGS_PER_REPORT = 10,
};

static const MonoLayout layout = {.class_rank = 16, .class_instance_size = 24};
static const AllocSites collectors[] = {
    {.tlab_next = 32, .thread_list = THREAD_LIST, .detached_bytes = COUNTERS},
    {.boehm = {{COUNTERS, COUNTERS + 8}, COUNTERS, sizeof(uint32_t), 8, 8, true}},
    {.nursery_bits = COUNTERS, .minor_collections = COUNTERS + 8},
};

/* What BPF takes from the target's registers and memory. */
typedef struct {
    uint64_t klass, size, thread_pointer;
    uint16_t used;
    uint8_t stack, chance, stride;
} Hit;

typedef struct {
    const AllocSites *sites;
    AllocObjects *objects;
    AllocLedger *ledger;
    AllocBlame *blame;
    AllocCounts counts;
    uint32_t collections;
    RepeatingMemory memory;
} Estimate;

static const char *name_class([[maybe_unused]] void *context, uint64_t klass)
{
    static const char *const names[] = {"Plain", "System.Int64[]", "System.String", nullptr};
    return names[klass / 256 % G_N_ELEMENTS(names)];
}

static void add_sample(Estimate *estimate, uint64_t now)
{
    Hit hit;
    uint64_t buffer[(PERIOD - BUFFER) / sizeof(uint64_t)], signature;
    memcpy(&hit, estimate->memory.bytes + SAMPLE, sizeof hit);
    memcpy(buffer, estimate->memory.bytes + BUFFER, sizeof buffer);
    uint64_t size = MAX(hit.size, 1);
    uint64_t counted = alloc_counted_size(estimate->sites, revived(&estimate->memory), BASE, size);
    AllocSample sample = {
        .time = now,
        .stack = hit.stack,
        .thread_pointer = hit.thread_pointer,
        .object = {alloc_objects_class_name(estimate->objects, hit.klass), size},
        .bytes = size,
        .rounding = (double)counted / size,
        .hits = 1,
        .steady = hit.chance > 0,
        .certain = hit.chance > 1,
        .parts = alloc_objects_walk(estimate->objects, buffer, hit.used % sizeof buffer, hit.stride,
                                    &signature),
    };
    alloc_ledger_add(estimate->ledger, &sample);
}

static void count(Estimate *estimate, uint64_t now)
{
    Memory *memory = revived(&estimate->memory);
    alloc_ledger_end_window(estimate->ledger, (AllocWindow){READING_NS / 10, 1000, 10, 0});
    if (!alloc_counts_exist(estimate->sites))
        estimate->counts.bytes +=
            alloc_count_nurseries(estimate->sites, memory, BASE, 8, &estimate->collections);
    else if (!alloc_counts_read(estimate->sites, memory, BASE, &estimate->counts))
        return;
    alloc_ledger_count(estimate->ledger, &estimate->counts, now);
}

static void report(Estimate *estimate, bool last)
{
    double unseen;
    g_autoptr(GArray) samples = alloc_ledger_settle(estimate->ledger, last, &unseen);
    g_autoptr(GArray) shares = alloc_blame_assign(estimate->blame, samples, last);
    g_assert(isfinite(unseen));
    for (guint i = 0; i < shares->len; i++) {
        const AllocShare *share = &g_array_index(shares, AllocShare, i);
        g_assert(isfinite(share->bytes) && isfinite(share->objects) && share->bytes > 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(AllocObjects) objects = alloc_objects_new(name_class, nullptr);
    g_autoptr(AllocLedger) ledger = alloc_ledger_new();
    g_autoptr(AllocCycles) cycles = alloc_cycles_new();
    g_autoptr(AllocBlame) blame = alloc_blame_new(cycles);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(AllocThreadCount));
    Estimate estimate = {.sites = &collectors[size % G_N_ELEMENTS(collectors)],
                         .objects = objects,
                         .ledger = ledger,
                         .blame = blame,
                         .counts.threads = threads};
    alloc_objects_set_runtime(objects, &layout, &estimate.memory.memory);
    for (size_t reading = 1, at = 0; at < size; reading++, at += PERIOD) {
        repeating_init(&estimate.memory, data + at, size - at);
        add_sample(&estimate, reading * READING_NS);
        count(&estimate, reading * READING_NS);
        if (reading % READINGS_PER_REPORT == 0)
            report(&estimate, false);
    }
    report(&estimate, true);
    return 0;
}
