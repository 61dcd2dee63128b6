#include "loader/source_set.h"

#include <string.h>

static const SourceProbe retirement_probes[] = {
    {"core_retire", PROBE_METHOD_FREE, .tag = RETIRE_METHOD},
    {"core_retire", PROBE_DOMAIN_UNLOADED, .tag = RETIRE_DOMAIN},
    {},
};

static const SourceProbe thread_name_probes[] = {{"core_thread_name", PROBE_THREAD_NAME, .tag = 0},
                                                 {}};

static const SourceProbe shutdown_probes[] = {{"core_shutdown", .event = PROBE_SHUTDOWN}, {}};

static const char *const loss_reasons[LOSS_REASONS] = {
    [LOSS_BUFFER_FULL] = "ring buffer full",
    [LOSS_TABLE_FULL] = "kernel table full",
};

typedef struct {
    const Source *source;
    void *state;
    struct source_counters counted; /* what the Profiles have been told */
} Active;

typedef struct {
    ProbeTarget target;
    GPtrArray *uprobes;
    Uprobes *by_source[SOURCES]; /* borrowed from those, for pacers */
    GPtrArray *missing;          /* notices, for when the process turns out to run this file */
    bool sees_retirements;
} Attached;

struct SourceSet {
    Active active[SOURCES]; /* by id; `source` is nullptr if it is not used */
    Recorder *recorder;
    GPtrArray *attached;
};

/* Runs the next statement for each active source that has `callback`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define FOR_EACH_WITH(set, each, callback)                                                         \
    for (Active *each = (set)->active; each < (set)->active + SOURCES; each++)                     \
        if (each->source && each->source->callback)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool parse_event(const char *name, uint32_t *events, GError **error)
{
    g_autoptr(GString) known = g_string_new(nullptr);
    FOR_EACH_SOURCE (source) {
        const char *event = event_name((*source)->event);
        if (!strcmp(event, name)) {
            *events |= 1U << (*source)->event;
            return true;
        }
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", event);
    }
    return usage_fail(error, "'%s' is not an event that can be recorded; choose from %s", name,
                      known->str);
}

bool source_set_parse_events(const char *list, uint32_t *events, GError **error)
{
    *events = 0;
    FOR_EACH_SOURCE (source) {
        if ((!list && (*source)->by_default) || ((*source)->requested && (*source)->requested()))
            *events |= 1U << (*source)->event;
    }
    if (list && !*list)
        return parse_event(list, events, error);
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", 0);
    for (char **name = names; *name; name++)
        if (!parse_event(g_strstrip(*name), events, error))
            return false;
    return true;
}

SourceSet *source_set_new(Recorder *recorder, uint32_t events, GError **error)
{
    SourceSet *set = g_new0(SourceSet, 1);
    set->recorder = recorder;
    set->attached = g_ptr_array_new();
    FOR_EACH_SOURCE (source) {
        if (!(events >> (*source)->event & 1))
            continue;
        set->active[(*source)->id] =
            (Active){.source = *source, .state = g_malloc0((*source)->state_size)};
        programs_select(recorder->programs, event_name((*source)->event));
    }
    FOR_EACH_WITH (set, each, prepare) {
        if (!each->source->prepare(recorder, each->state, error)) {
            source_set_free(set);
            return nullptr;
        }
    }
    return set;
}

void source_set_free(SourceSet *set)
{
    source_set_detach(set, 0);
    FOR_EACH_WITH (set, each, release)
        each->source->release(each->state);
    for (size_t id = 0; id < SOURCES; id++)
        g_free(set->active[id].state);
    g_ptr_array_unref(set->attached);
    g_free(set);
}

bool source_set_start(SourceSet *set, GError **error)
{
    FOR_EACH_WITH (set, each, start) {
        if (!each->source->start(set->recorder, each->state, error))
            return false;
    }
    return true;
}

static Attached *find_attached(const SourceSet *set, pid_t pid, const Module *module)
{
    for (guint i = 0; i < set->attached->len; i++) {
        Attached *attached = set->attached->pdata[i];
        if (attached->target.pid == pid && attached->target.module == module)
            return attached;
    }
    return nullptr;
}

void source_set_process_ready(SourceSet *set, Process *process)
{
    Module *module = address_space_runtime_module(process->space);
    Memory *memory = address_space_memory(process->space);
    const Attached *attached = find_attached(set, process->pid, module);
    FOR_EACH_WITH (set, each, counter) {
        const Source *source = each->source;
        process->pacers[source->id] =
            pacer_new(attached ? attached->by_source[source->id] : nullptr, memory,
                      source->counter(module, process->runtime, memory), source->budget,
                      !set->recorder->programs->uprobe_multi);
    }
    FOR_EACH_WITH (set, each, process_ready)
        each->source->process_ready(set->recorder, each->state, process);
}

void source_set_process_ended(SourceSet *set, Process *process, uint64_t time)
{
    FOR_EACH_WITH (set, each, counter)
        pacer_finish(process->pacers[each->source->id]);
    FOR_EACH_WITH (set, each, process_ended)
        each->source->process_ended(set->recorder, each->state, process, time);
}

void source_set_record(SourceSet *set, Process *process, const struct record_header *record,
                       size_t size)
{
    const Active *active = &set->active[record->type];
    if (active->source && active->source->record)
        active->source->record(set->recorder, active->state, process, record, size);
}

uint64_t source_set_tick(SourceSet *set, uint64_t now)
{
    uint64_t next = NEVER;
    FOR_EACH_WITH (set, each, tick) {
        uint64_t *due = &set->recorder->ticks[each->source->id];
        if (*due <= now)
            *due = each->source->tick(set->recorder, each->state, now);
        next = MIN(next, *due);
    }
    GHashTableIter processes;
    void *process;
    for (g_hash_table_iter_init(&processes, set->recorder->processes);
         g_hash_table_iter_next(&processes, nullptr, &process);) {
        FOR_EACH_WITH (set, each, counter) {
            uint64_t due = pacer_tick(((Process *)process)->pacers[each->source->id], now);
            if (each->source->paced)
                each->source->paced(set->recorder, each->state, process, now);
            next = MIN(next, due);
        }
    }
    return next;
}

void source_set_stop(SourceSet *set, uint64_t now)
{
    FOR_EACH_WITH (set, each, stop)
        each->source->stop(set->recorder, each->state, now);
}

static bool count(Recorder *recorder, Active *active)
{
    Profile *profile = recorder->journal.profile;
    EventKind event = active->source->event;
    struct source_counters now = recorder->bpf->bss->counters[active->source->id];
    profile_info(profile)->taken[event] += now.taken - active->counted.taken;
    for (size_t reason = 0; reason < LOSS_REASONS; reason++)
        if (now.lost[reason] != active->counted.lost[reason])
            profile_add_loss(profile, event, loss_reasons[reason],
                             now.lost[reason] - active->counted.lost[reason]);
    bool changed = now.taken != active->counted.taken;
    active->counted = now;
    return changed;
}

void source_set_flush(SourceSet *set, uint64_t now)
{
    FOR_EACH_WITH (set, each, flush)
        each->source->flush(set->recorder, each->state, now);
}

bool source_set_count(SourceSet *set)
{
    bool changed = false;
    for (size_t id = 0; id < SOURCES; id++)
        if (set->active[id].source)
            changed |= count(set->recorder, &set->active[id]);
    return changed;
}

static bool add_sites(Uprobes *uprobes, Module *module, const SourceProbe *probe, GError **error)
{
    const GArray *sites = probe_sites_find(module_probe_sites(module), probe->event, error);
    for (guint i = 0; sites && i < sites->len; i++) {
        const ProbeSite *site = &g_array_index(sites, ProbeSite, i);
        const struct probe_argument *first = &site->arguments[0];
        bool ignored = first->kind == PROBE_ARGUMENT_CONSTANT && (uint64_t)first->value < 32 &&
                       probe->ignored >> first->value & 1;
        if (!ignored && !uprobes_add(uprobes, site, 1, probe->tag, error))
            return false;
    }
    return sites;
}

/* Neighbours in the list that name the same program share a link. `first` gets the first, unless
 * nullptr. */
static bool attach_list(Recorder *recorder, Attached *attached, const SourceProbe *probes,
                        Uprobes **first, GError **error)
{
    const ProbeTarget *target = &attached->target;
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)uprobes_free);
    Uprobes *uprobes = nullptr;
    for (const SourceProbe *probe = probes; probe && probe->program; probe++) {
        if (probe == probes || strcmp(probe->program, probe[-1].program) != 0) {
            uprobes =
                uprobes_new(recorder->prober, target->pid, target->module,
                            bpf_object__find_program_by_name(recorder->bpf->obj, probe->program));
            g_ptr_array_add(sets, uprobes);
        }
        if (!add_sites(uprobes, target->module, probe, error))
            return false;
    }
    for (guint i = 0; i < sets->len; i++)
        if (!uprobes_attach(sets->pdata[i], error))
            return false;
    if (first && sets->len)
        *first = sets->pdata[0];
    g_ptr_array_extend_and_steal(attached->uprobes, g_steal_pointer(&sets));
    return true;
}

void source_set_attach(SourceSet *set, pid_t pid, Module *module)
{
    if (!profile_info(set->recorder->journal.profile)->events)
        return;
    Attached *attached = find_attached(set, pid, module);
    if (attached) {
        /* A flood in the program before an exec may have left some out. */
        for (guint i = 0; i < attached->uprobes->len; i++)
            uprobes_attach(attached->uprobes->pdata[i], nullptr);
        return;
    }
    attached = g_new(Attached, 1);
    *attached = (Attached){.target = {pid, module_ref(module)},
                           .uprobes = g_ptr_array_new_with_free_func((GDestroyNotify)uprobes_free),
                           .missing = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(set->attached, attached);
    /* Without these, mortal code is not cached, and thread names and last compiles are cut short.
     */
    attached->sees_retirements =
        attach_list(set->recorder, attached, retirement_probes, nullptr, nullptr);
    attach_list(set->recorder, attached, thread_name_probes, nullptr, nullptr);
    attach_list(set->recorder, attached, shutdown_probes, nullptr, nullptr);

    for (const Active *each = set->active; each < set->active + SOURCES; each++) {
        const Source *source = each->source;
        g_autoptr(GError) error = nullptr;
        if (source && (!attach_list(set->recorder, attached, source->probes,
                                    &attached->by_source[source->id], &error) ||
                       (source->attach &&
                        !source->attach(set->recorder, each->state, &attached->target, &error))))
            g_ptr_array_add(attached->missing,
                            g_strdup_printf("%s events are missing: %s", event_name(source->event),
                                            error->message));
    }
}

void source_set_note_missing(SourceSet *set, pid_t pid, const Module *module)
{
    const Attached *attached = find_attached(set, pid, module);
    for (guint i = 0; attached && i < attached->missing->len; i++)
        profile_add_notice(set->recorder->journal.profile, attached->missing->pdata[i]);
}

bool source_set_sees_retirements(const SourceSet *set, pid_t pid, const Module *module)
{
    const Attached *attached = find_attached(set, pid, module);
    return attached && attached->sees_retirements;
}

void source_set_detach(SourceSet *set, pid_t pid)
{
    for (guint i = set->attached->len; i-- > 0;) {
        Attached *attached = set->attached->pdata[i];
        if (pid && attached->target.pid != pid)
            continue;
        FOR_EACH_WITH (set, each, detach)
            each->source->detach(set->recorder, each->state, &attached->target);
        g_ptr_array_unref(attached->uprobes);
        g_ptr_array_unref(attached->missing);
        module_unref(attached->target.module);
        g_free(g_ptr_array_steal_index_fast(set->attached, i));
    }
}
