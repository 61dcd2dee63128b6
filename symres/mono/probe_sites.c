/*
 * Mono raises each event of its profiler API as
 *
 *     if (mono_profiler_state.EVENT_count)
 *         mono_profiler_raise_EVENT(arguments);
 *
 * The counter is volatile, so every such test is in the binary and runs once for each event,
 * whether or not a profiler listens. That makes the tests serve as static probes. None of these
 * names is exported, but mono_profiler_set_EVENT_callback is: it names the counter, and the slot
 * of the callback by which the raising function is told from its siblings.
 */
#include "symres/mono/probe_sites.h"

#include "symres/eh_frame.h"
#include "symres/error.h"
#include "symres/x86/guarded_call.h"
#include "symres/x86/profiler_code.h"
#include "symres/x86/search.h"

enum {
    MAX_RAISER_SIZE = 256, /* each is one short loop */
    MAX_SITES = 256,       /* of one event; Mono 5.14 has 19 of monitor_contention */
};

static const struct {
    const char *name;
    uint8_t sizes[PROBE_ARGUMENTS];
} events[PROBE_EVENTS] = {
    [PROBE_JIT_BEGIN] = {"jit_begin", {8}},
    [PROBE_JIT_DONE] = {"jit_done", {8, 8}},
    [PROBE_JIT_FAILED] = {"jit_failed", {8}},
    [PROBE_GC_EVENT] = {"gc_event", {4, 4}},
    [PROBE_MONITOR_CONTENTION] = {"monitor_contention", {8}},
    [PROBE_MONITOR_ACQUIRED] = {"monitor_acquired", {8}},
    [PROBE_MONITOR_FAILED] = {"monitor_failed", {8}},
    [PROBE_EXCEPTION_THROW] = {"exception_throw", {8}},
    [PROBE_THREAD_NAME] = {"thread_name", {8, 8}},
    [PROBE_DOMAIN_UNLOADED] = {"domain_unloaded", {8}},
    [PROBE_METHOD_FREE] = {"method_free", {8}},
    [PROBE_SHUTDOWN] = {"runtime_shutdown_begin", {}},
};

typedef struct {
    int64_t slot;
    uint64_t address, state;
} Raiser;

struct ProbeSites {
    ElfFile *file;
    GArray *raisers; /* Raiser; nullptr until first needed */
    GArray *calls;   /* X86Call: those of every raiser */
    GArray *sites[PROBE_EVENTS];
};

ProbeSites *probe_sites_new(ElfFile *runtime)
{
    ProbeSites *sites = g_new0(ProbeSites, 1);
    sites->file = elf_file_ref(runtime);
    return sites;
}

void probe_sites_free(ProbeSites *sites)
{
    if (!sites)
        return;
    for (unsigned event = 0; event < PROBE_EVENTS; event++)
        g_clear_pointer(&sites->sites[event], g_array_unref);
    g_clear_pointer(&sites->raisers, g_array_unref);
    g_clear_pointer(&sites->calls, g_array_unref);
    elf_file_unref(sites->file);
    g_free(sites);
}

const char *probe_event_name(ProbeEvent event)
{
    return events[event].name;
}

/* Every raiser walks the list of profilers, the one global that mono_profiler_create uses. */
static GArray *find_raisers(ElfFile *file, AddressRange *extent)
{
    GArray *raisers = g_array_new(false, false, sizeof(Raiser));
    g_autoptr(GArray) create = x86_decode_export(file, "mono_profiler_create");
    uint64_t list = x86_first_global(create);
    if (!list)
        return raisers;
    g_autoptr(GArray) places = x86_find_mentions(file, (AddressRange){list, list + 1});
    for (guint i = 0; i < places->len; i++) {
        AddressRange function;
        if (!eh_frame_function(file, g_array_index(places, uint64_t, i), &function) ||
            function.end - function.start > MAX_RAISER_SIZE || function.start < extent->end)
            continue;
        g_autoptr(GArray) code = x86_decode(file, function);
        Raiser raiser = {.address = function.start};
        if (x86_read_event_raiser(code, &raiser.slot, &raiser.state)) {
            *extent = (AddressRange){raisers->len ? extent->start : function.start, function.end};
            g_array_append_val(raisers, raiser);
        }
    }
    return raisers;
}

static GArray *decode_setter(const ProbeSites *sites, const char *event)
{
    g_autofree char *name = g_strdup_printf("mono_profiler_set_%s_callback", event);
    return x86_decode_export(sites->file, name);
}

static const Raiser *find_raiser(ProbeSites *sites, const GArray *setter, uint64_t *counter)
{
    int64_t slot;
    if (!x86_read_callback_setter(setter, &slot, counter))
        return nullptr;
    if (!sites->raisers) {
        AddressRange extent = {};
        sites->raisers = find_raisers(sites->file, &extent);
        sites->calls = x86_find_calls(sites->file, extent);
    }
    for (guint i = 0; i < sites->raisers->len; i++)
        if (g_array_index(sites->raisers, Raiser, i).slot == slot)
            return &g_array_index(sites->raisers, Raiser, i);
    return nullptr;
}

static GArray *find_callers(const ProbeSites *sites, const Raiser *raiser)
{
    GArray *callers = g_array_new(false, false, sizeof(AddressRange));
    AddressRange function = {};
    for (guint i = 0; raiser && i < sites->calls->len && callers->len < MAX_SITES; i++) {
        const X86Call *call = &g_array_index(sites->calls, X86Call, i);
        if (call->callee == raiser->address && call->address >= function.end &&
            eh_frame_function(sites->file, call->address, &function))
            g_array_append_val(callers, function);
    }
    return callers;
}

GArray *probe_sites_raising_functions(ProbeSites *sites, const char *event)
{
    g_autoptr(GArray) setter = decode_setter(sites, event);
    uint64_t counter;
    return find_callers(sites, find_raiser(sites, setter, &counter));
}

static bool is_guarded(const GArray *guarded, uint64_t call)
{
    /* The linker pads a call that it has made direct with a prefix byte. */
    for (guint i = 0; i < guarded->len; i++)
        if (call - g_array_index(guarded, X86GuardedCall, i).call <= 1)
            return true;
    return false;
}

/* nullptr unless every call of the raiser is accounted for: a count must not silently fall short.
 */
static GArray *find_guards(const ProbeSites *sites, const Raiser *raiser, uint64_t counter)
{
    g_autoptr(GArray) guarded = g_array_new(false, false, sizeof(X86GuardedCall));
    g_autoptr(GArray) callers = find_callers(sites, raiser);
    for (guint i = 0; i < callers->len; i++) {
        x86_find_guarded_calls(sites->file, g_array_index(callers, AddressRange, i),
                               (X86Counter){counter, raiser->state}, raiser->address, guarded);
        if (guarded->len > MAX_SITES)
            return nullptr;
    }
    for (guint i = 0; i < sites->calls->len; i++) {
        const X86Call *call = &g_array_index(sites->calls, X86Call, i);
        if (call->callee == raiser->address && !is_guarded(guarded, call->address))
            return nullptr;
    }
    return g_steal_pointer(&guarded);
}

static bool has_site(const GArray *sites, uint64_t address)
{
    for (guint i = 0; i < sites->len; i++)
        if (g_array_index(sites, ProbeSite, i).address == address)
            return true;
    return false;
}

/*
 * Two sites compute their first argument by a call, and are left out. Neither is missed: one
 * repeats jit_done for the method inside a wrapper, the other names the first thread "Main".
 */
static GArray *sites_of_guards(const GArray *guarded, const uint8_t *sizes)
{
    GArray *found = g_array_new(false, false, sizeof(ProbeSite));
    for (guint i = 0; guarded && i < guarded->len; i++) {
        const X86GuardedCall *call = &g_array_index(guarded, X86GuardedCall, i);
        ProbeSite site = {.address = call->jump};
        for (unsigned n = 0; n < PROBE_ARGUMENTS && sizes[n]; n++) {
            site.arguments[n] = call->arguments[n];
            site.arguments[n].size = sizes[n];
        }
        if ((!sizes[0] || site.arguments[0].kind != PROBE_ARGUMENT_NONE) &&
            !has_site(found, site.address))
            g_array_append_val(found, site);
    }
    return found;
}

static bool calls_one_of(ElfFile *file, AddressRange function, const GArray *functions)
{
    g_autoptr(GArray) code = x86_decode(file, function);
    g_autoptr(GArray) callees = x86_callees(code);
    for (guint i = 0; i < callees->len; i++)
        if (address_ranges_start_at(functions, g_array_index(callees, uint64_t, i)))
            return true;
    return false;
}

/*
 * mono_jit_compile_method_with_opt raises jit_done when it finds a method that is compiled already,
 * which a program can make it do millions of times a second. A true end is raised by the function
 * that raised the beginning, or by its caller. If no such caller is found, all the sites stay.
 */
static GArray *only_true_ends(ProbeSites *sites, GArray *all)
{
    g_autoptr(GArray) beginners = probe_sites_raising_functions(sites, "jit_begin");
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(ProbeSite));
    AddressRange function = {};
    bool is_caller = false, has_caller = false;
    for (guint i = 0; i < all->len; i++) {
        const ProbeSite *site = &g_array_index(all, ProbeSite, i);
        if (!address_range_holds(function, site->address) &&
            eh_frame_function(sites->file, site->address, &function))
            is_caller = !address_ranges_start_at(beginners, function.start) &&
                        calls_one_of(sites->file, function, beginners);
        has_caller |= is_caller;
        if (is_caller || address_ranges_start_at(beginners, function.start))
            g_array_append_vals(ends, site, 1);
    }
    return g_array_ref(has_caller ? ends : all);
}

const GArray *probe_sites_find(ProbeSites *sites, ProbeEvent event, GError **error)
{
    const char *name = events[event].name;
    if (!sites->sites[event]) {
        g_autoptr(GArray) setter = decode_setter(sites, name);
        if (setter->len == 0) {
            g_set_error(error, SYMRES_ERROR, 0,
                        "this runtime has no %s event: it needs the profiler API of Mono 5.6 or "
                        "later",
                        name);
            return nullptr;
        }
        uint64_t counter;
        const Raiser *raiser = find_raiser(sites, setter, &counter);
        g_autoptr(GArray) guarded = raiser ? find_guards(sites, raiser, counter) : nullptr;
        g_autoptr(GArray) all = sites_of_guards(guarded, events[event].sizes);
        sites->sites[event] =
            event == PROBE_JIT_DONE ? only_true_ends(sites, all) : g_array_ref(all);
    }
    if (sites->sites[event]->len > 0)
        return sites->sites[event];
    g_set_error(error, SYMRES_ERROR, 0,
                "cannot find where this runtime raises %s: its code has an unfamiliar shape", name);
    return nullptr;
}
