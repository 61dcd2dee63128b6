/*
 * The object that retires a buffer is a biased sample of what is in it: by its size, and in a
 * fixed cycle by its place. So classes are weighed by what the buffers hold, and the sampled
 * objects are used only to say who allocates each kind. Within a kind, size no longer biases
 * them; for place there are the traces of cycles.h.
 */
#include "symres/mono/alloc/blame.h"

#include "bpf/shared.h"

enum {
    /* Shares this close in time are joined, which keeps recordings small. */
    SLICE_NS = 100 * 1000 * 1000,
    LONGEST_WAIT = 5, /* rounds */
    /* Had the last known caller allocated this many samples' worth, it would have been seen. */
    MOST_MISSED_SAMPLES = 6,
};

typedef struct {
    const char *name;
    AllocShare unassigned; /* found in buffers */
    double sampled;        /* the bytes of this round's samples of the kind */
    uint32_t last_stack, last_tid;
    unsigned waited;
} Kind;

struct AllocBlame {
    AllocCycles *cycles;
    GHashTable *kinds;
    /* For one round. */
    GArray *shares;
    GHashTable *share_numbers; /* from 1 */
};

AllocBlame *alloc_blame_new(AllocCycles *cycles)
{
    AllocBlame *blame = g_new0(AllocBlame, 1);
    blame->cycles = cycles;
    blame->kinds = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    blame->share_numbers = g_hash_table_new(nullptr, nullptr);
    return blame;
}

void alloc_blame_free(AllocBlame *blame)
{
    g_hash_table_unref(blame->share_numbers);
    g_hash_table_unref(blame->kinds);
    g_free(blame);
}

static Kind *find_kind(AllocBlame *blame, AllocObject object)
{
    void *key = GSIZE_TO_POINTER(
        hash_mix(hash_mix(1, GPOINTER_TO_SIZE(object.name)), g_bit_storage(object.size)));
    Kind *kind = g_hash_table_lookup(blame->kinds, key);
    if (!kind) {
        kind = g_new0(Kind, 1);
        kind->name = object.name;
        g_hash_table_insert(blame->kinds, key, kind);
    }
    return kind;
}

static void add_share(AllocBlame *blame, AllocShare share)
{
    uint64_t who = hash_mix(1, (uint64_t)share.tid << 32 | share.stack);
    void *key = GSIZE_TO_POINTER(hash_mix(hash_mix(who, GPOINTER_TO_SIZE(share.name)),
                                          share.time / SLICE_NS * 2 + share.exact));
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(blame->share_numbers, key));
    if (number) {
        g_array_index(blame->shares, AllocShare, number - 1).bytes += share.bytes;
        g_array_index(blame->shares, AllocShare, number - 1).objects += share.objects;
    } else if (share.bytes > 0) {
        g_array_append_val(blame->shares, share);
        g_hash_table_insert(blame->share_numbers, key, GUINT_TO_POINTER(blame->shares->len));
    }
}

static void add_step(AllocBlame *blame, const AllocSample *sample, AllocStep step, double bytes)
{
    add_share(blame, (AllocShare){sample->time, sample->tid, step.stack, step.object.name, bytes,
                                  bytes / MAX(step.object.size, 1), sample->certain});
}

static const AllocStep *pick_neighbour(AllocBlame *blame, const AllocSample *sample,
                                       const AllocObject *kind)
{
    return sample->recurrent ? alloc_cycles_pick(blame->cycles, sample, kind) : nullptr;
}

static void assign_parts(AllocBlame *blame, const AllocSample *sample)
{
    double total = 0;
    for (guint i = 0; i < sample->parts->len; i++)
        total += g_array_index(sample->parts, AllocPart, i).bytes;
    for (guint i = 0; i < sample->parts->len; i++) {
        const AllocPart *part = &g_array_index(sample->parts, AllocPart, i);
        double scale = sample->bytes / total;
        const AllocStep *step = pick_neighbour(blame, sample, &part->first);
        if (step) {
            add_step(blame, sample, *step, part->bytes * scale);
            continue;
        }
        AllocShare *unassigned = &find_kind(blame, part->first)->unassigned;
        unassigned->time = sample->time;
        unassigned->tid = sample->tid;
        unassigned->bytes += part->bytes * scale;
        unassigned->objects += part->objects * scale;
    }
}

static void assign_sample(AllocBlame *blame, const AllocSample *sample)
{
    if (sample->parts) {
        assign_parts(blame, sample);
        return;
    }
    const AllocStep *step = sample->refills ? pick_neighbour(blame, sample, nullptr) : nullptr;
    add_step(blame, sample, step ? *step : (AllocStep){sample->object, sample->stack},
             sample->bytes);
}

/* A sample from a known cycle says nothing of who allocates its kind outside it. One whose free
 * list was not seen has had that list's bytes already. */
static double witness_weight(AllocBlame *blame, const AllocSample *sample)
{
    if (sample->refills && !sample->parts)
        return 0;
    return pick_neighbour(blame, sample, &sample->object) ? 0 : sample->bytes;
}

static void assign_to_witnesses(AllocBlame *blame, const GArray *samples)
{
    g_autofree double *weights = g_new(double, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        const AllocSample *sample = &g_array_index(samples, AllocSample, i);
        weights[i] = witness_weight(blame, sample);
        Kind *kind = find_kind(blame, sample->object);
        kind->sampled += weights[i];
        kind->last_stack = sample->stack;
        kind->last_tid = sample->tid;
    }
    for (guint i = 0; i < samples->len; i++) {
        const AllocSample *sample = &g_array_index(samples, AllocSample, i);
        const Kind *kind = find_kind(blame, sample->object);
        double part = weights[i] > 0 ? weights[i] / kind->sampled : 0;
        add_share(blame, (AllocShare){sample->time, sample->tid, sample->stack, kind->name,
                                      part * kind->unassigned.bytes,
                                      part * kind->unassigned.objects, false});
    }
}

/* Deals with what no sample of this round has taken. */
static void close_kind(AllocBlame *blame, Kind *kind, double sample_bytes, bool last)
{
    AllocShare share = kind->unassigned;
    share.name = kind->name;
    if (kind->last_stack && share.bytes <= MOST_MISSED_SAMPLES * sample_bytes) {
        share.stack = kind->last_stack;
        share.tid = kind->last_tid;
    }
    bool taken = kind->sampled > 0 || share.bytes <= 0;
    kind->sampled = 0;
    if (!taken && !share.stack && !last && ++kind->waited <= LONGEST_WAIT)
        return;
    if (!taken)
        add_share(blame, share);
    kind->unassigned = (AllocShare){};
    kind->waited = 0;
}

GArray *alloc_blame_assign(AllocBlame *blame, const GArray *samples, bool last)
{
    blame->shares = g_array_new(false, false, sizeof(AllocShare));
    double bytes = 0, squares = 0;
    for (guint i = 0; i < samples->len; i++) {
        const AllocSample *sample = &g_array_index(samples, AllocSample, i);
        assign_sample(blame, sample);
        bytes += sample->parts ? sample->bytes : 0;
        squares += sample->parts ? sample->bytes * sample->bytes : 0;
    }
    assign_to_witnesses(blame, samples);
    GHashTableIter each;
    void *kind;
    for (g_hash_table_iter_init(&each, blame->kinds);
         g_hash_table_iter_next(&each, nullptr, &kind);)
        close_kind(blame, kind, bytes > 0 ? squares / bytes : 0, last);
    g_hash_table_remove_all(blame->share_numbers);
    return g_steal_pointer(&blame->shares);
}

void alloc_blame_forget_stacks(AllocBlame *blame)
{
    GHashTableIter each;
    void *kind;
    for (g_hash_table_iter_init(&each, blame->kinds);
         g_hash_table_iter_next(&each, nullptr, &kind);)
        ((Kind *)kind)->last_stack = 0;
    alloc_cycles_clear(blame->cycles);
}
