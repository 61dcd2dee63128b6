#include "loader/threads/lock_probes.h"

#include "bpf/lock.h"

#include <errno.h>

#define QUIET_TICK (100 * NS_PER_MS)
#define BUSY_TICK (20 * NS_PER_MS)
/* How long a convoy must be over for the probes to return. It doubles each time that they do. */
#define FIRST_CALM (2 * NS_PER_SECOND)
#define LONGEST_CALM (64 * NS_PER_SECOND)

enum {
    BURST_SHARE = 5, /* a burst may exceed the rate by a fifth of a second's worth */
    CALM_SHARE = 10, /* a convoy is over below a tenth of the rate */
};

static const struct {
    ProbeEvent event;
    enum lock_site site;
} events[] = {
    {PROBE_MONITOR_CONTENTION, LOCK_SITE_CONTENTION},
    {PROBE_MONITOR_ACQUIRED, LOCK_SITE_END},
    {PROBE_MONITOR_FAILED, LOCK_SITE_END},
};

struct LockProbes {
    Recorder *recorder;
    GHashTable *uprobes;           /* by ProbeTarget */
    struct bpf_link *sleep, *wake; /* during a convoy */
    bool for_good;                 /* some runtime cannot be probed */
    unsigned rate;
    uint64_t since, contentions, waits; /* at or since the last check */
    uint64_t excess, calm;
};

LockProbes *lock_probes_new(Recorder *recorder, unsigned rate)
{
    bpf_program__set_autoattach(recorder->bpf->progs.lock_sleep, false);
    bpf_program__set_autoattach(recorder->bpf->progs.lock_wake, false);
    LockProbes *probes = g_new(LockProbes, 1);
    *probes = (LockProbes){
        .recorder = recorder,
        .uprobes = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)uprobes_free),
        .rate = rate,
        .calm = FIRST_CALM};
    return probes;
}

static void stop_timing_futexes(LockProbes *probes)
{
    bpf_link__destroy(g_steal_pointer(&probes->sleep));
    bpf_link__destroy(g_steal_pointer(&probes->wake));
}

void lock_probes_free(LockProbes *probes)
{
    stop_timing_futexes(probes);
    g_hash_table_unref(probes->uprobes);
    g_free(probes);
}

static bool enter_convoy(LockProbes *probes, GError **error)
{
    struct mprof_bpf *bpf = probes->recorder->bpf;
    if (bpf->bss->lock_convoy)
        return true;
    if (!(probes->sleep = bpf_program__attach(bpf->progs.lock_sleep)) ||
        !(probes->wake = bpf_program__attach(bpf->progs.lock_wake))) {
        int cause = errno;
        stop_timing_futexes(probes);
        return loader_fail(error, "cannot trace system calls: %s", g_strerror(cause));
    }
    bpf->bss->lock_convoy = true;
    g_autoptr(GList) all = g_hash_table_get_values(probes->uprobes);
    for (const GList *each = all; each; each = each->next)
        uprobes_detach(each->data);
    return true;
}

static void leave_convoy(LockProbes *probes)
{
    /* It fails only for a process that has just gone. */
    g_autoptr(GList) all = g_hash_table_get_values(probes->uprobes);
    for (const GList *each = all; each; each = each->next)
        uprobes_attach(each->data, nullptr);
    probes->recorder->bpf->bss->lock_convoy = false;
    stop_timing_futexes(probes);
    probes->calm = MIN(2 * probes->calm, LONGEST_CALM);
}

bool lock_probes_attach(LockProbes *probes, const ProbeTarget *target, GError **error)
{
    Recorder *recorder = probes->recorder;
    g_autoptr(Uprobes) uprobes =
        uprobes_new(recorder->prober, target->pid, target->module, recorder->bpf->progs.lock_probe);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        const GArray *sites =
            probe_sites_find(module_probe_sites(target->module), events[i].event, nullptr);
        if (!sites)
            return probes->for_good = enter_convoy(probes, error);
        if (!uprobes_add(uprobes, (ProbeSite *)sites->data, sites->len, events[i].site, error))
            return false;
    }
    if (!recorder->bpf->bss->lock_convoy && !uprobes_attach(uprobes, error))
        return false;
    g_hash_table_insert(probes->uprobes, (void *)target, g_steal_pointer(&uprobes));
    return true;
}

void lock_probes_detach(LockProbes *probes, const ProbeTarget *target)
{
    g_hash_table_remove(probes->uprobes, target);
}

void lock_probes_count(LockProbes *probes, uint64_t waits)
{
    probes->waits += waits;
}

uint64_t lock_probes_tick(LockProbes *probes, uint64_t now)
{
    const struct mprof_bpf *bpf = probes->recorder->bpf;
    uint64_t elapsed = now - probes->since;
    uint64_t contentions = bpf->bss->lock_contentions - probes->contentions;
    double allowed = (double)probes->rate * elapsed / NS_PER_SECOND;
    if (elapsed < BUSY_TICK)
        return probes->since + BUSY_TICK;
    if (bpf->bss->lock_convoy) {
        if (probes->waits)
            journal_notice(&probes->recorder->journal,
                           "locks were %s, so their waits were timed in the kernel: a count is of "
                           "the times a thread slept, and inverted lock orders were not looked for",
                           probes->for_good ? "in a runtime that has no probe sites"
                                            : "at times contended too often to probe");
        if (elapsed < probes->calm)
            return now + QUIET_TICK;
        if (!probes->for_good && probes->waits < allowed / CALM_SHARE)
            leave_convoy(probes);
    } else {
        probes->excess = MAX(probes->excess + contentions - allowed, 0);
        /* If that cannot be done, the probes stay. */
        if (probes->excess > probes->rate / BURST_SHARE && enter_convoy(probes, nullptr))
            probes->excess = 0;
    }
    probes->since = now;
    probes->contentions += contentions;
    probes->waits = 0;
    return now + (contentions ? BUSY_TICK : QUIET_TICK);
}
