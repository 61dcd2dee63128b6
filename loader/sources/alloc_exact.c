#include "loader/sources/alloc_exact.h"

#include <bpf/bpf.h>

struct AllocExact {
    Recorder *recorder;
    /* The name that each class had, since its address may be another's by the end. */
    GHashTable *names;
};

AllocExact *alloc_exact_new(Recorder *recorder)
{
    AllocExact *exact = g_new(AllocExact, 1);
    *exact = (AllocExact){recorder, g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    return exact;
}

void alloc_exact_free(AllocExact *exact)
{
    g_hash_table_unref(exact->names);
    g_free(exact);
}

Uprobes *alloc_exact_attach(AllocExact *exact, const ProbeTarget *target, const AllocSites *sites,
                            GError **error)
{
    const Recorder *recorder = exact->recorder;
    g_autoptr(Uprobes) probes =
        uprobes_new(recorder->prober, target->pid, target->module, recorder->bpf->progs.alloc_each);
    for (guint i = 0; i < sites->sites->len; i++)
        if (!uprobes_add(probes, &g_array_index(sites->sites, AllocSite, i).probe, 1, 0, error))
            return nullptr;
    return uprobes_attach(probes, error) ? g_steal_pointer(&probes) : nullptr;
}

static StringId class_name(AllocExact *exact, Process *process, const struct alloc_place *place)
{
    void *key =
        GSIZE_TO_POINTER(hash_mix(process_salt(place->process, place->unloads), place->klass));
    const char *name = g_hash_table_lookup(exact->names, key);
    if (name)
        return journal_string(process->journal, name);
    StringId id = process_class_name(process, place->klass);
    if (process->runtime)
        g_hash_table_insert(exact->names, key,
                            g_strdup(profile_string(process->journal->profile, id)));
    return id;
}

void alloc_exact_add(AllocExact *exact, Process *process, const struct record_header *header)
{
    const struct alloc_tally_record *record = (const struct alloc_tally_record *)header;
    Sample sample = process_sample(process, header);
    sample.value = record->tally.bytes;
    sample.count = record->tally.objects;
    sample.label = class_name(exact, process, &record->place);
    sample.stack = record->tally.stack
                       ? stack_table_find(exact->recorder->stacks, record->tally.stack)
                       : journal_marker(process->journal, 0, "[caller not sampled]");
    recorder_add_own_sample(exact->recorder, EVENT_ALLOC, &sample);
}

void alloc_exact_end_process(AllocExact *exact, Process *process, uint64_t time)
{
    int tallies = bpf_map__fd(exact->recorder->bpf->maps.alloc_tallies);
    struct alloc_tally_record left = {.header.time = time};
    struct alloc_place next;
    for (bool more = bpf_map_get_next_key(tallies, nullptr, &next) == 0; more;) {
        left.place = next;
        more = bpf_map_get_next_key(tallies, &left.place, &next) == 0;
        if (left.place.process != process->serial ||
            bpf_map_lookup_and_delete_elem(tallies, &left.place, &left.tally) ||
            !left.tally.objects)
            continue;
        left.header.tid = left.tally.tid;
        /* These objects came after the place's last sample, which may be long past. */
        if (!stack_table_has(exact->recorder->stacks, left.tally.stack))
            left.tally.stack = 0;
        alloc_exact_add(exact, process, &left.header);
    }
}
