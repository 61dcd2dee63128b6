#include "loader/heap/snapshot.h"

#include "loader/description.h"
#include "loader/error.h"
#include "loader/heap/capture.h"
#include "loader/heap/samples.h"
#include "reports/heap_figures.h"
#include "symres/mono/heap/boehm.h"
#include "symres/mono/heap/footprint.h"
#include "symres/mono/names.h"

#include <inttypes.h>

static const char *const part_names[FOOTPRINT_PARTS] = {
    [FOOTPRINT_MANAGED] = "managed heap", [FOOTPRINT_JIT_CODE] = "JIT code",
    [FOOTPRINT_STACKS] = "stacks",        [FOOTPRINT_FILES] = "mapped files",
    [FOOTPRINT_NATIVE] = "other native",
};

static const char *const space_names[SPACES] = {
    [SPACE_NURSERY] = "nursery",
    [SPACE_MAJOR] = "major",
    [SPACE_LARGE] = "large objects",
};

static bool add_footprint(AddressSpace *space, const GArray *managed, uint64_t more_managed,
                          Profile *profile, GError **error)
{
    const Proc *proc = address_space_proc(space);
    Footprint footprint;
    if (!footprint_measure(proc, address_space_memory(space), managed, more_managed, &footprint))
        return loader_fail(error, "process %d has exited", proc_pid(proc));
    for (FootprintPart part = 0; part < FOOTPRINT_PARTS; part++)
        profile_add_figure(profile, HEAP_FIGURES_MEMORY, part_names[part],
                           footprint.resident[part]);
    profile_add_figure(profile, HEAP_FIGURES, HEAP_FIGURE_SWAPPED, footprint.swapped);
    return true;
}

static bool take_boehm(AddressSpace *space, const MonoRuntime *runtime, Profile *profile,
                       GError **error)
{
    g_autoptr(GArray) ranges =
        boehm_heap_ranges(mono_runtime_binary(runtime), mono_runtime_bias(runtime),
                          address_space_memory(space), error);
    profile_add_notice(profile, "objects are not listed, because this process uses the Boehm "
                                "collector; run it with --gc=sgen to see them");
    return ranges && add_footprint(space, ranges, 0, profile, error);
}

static bool add_sgen_footprint(AddressSpace *space, const HeapSpaces *spaces, Profile *profile,
                               GError **error)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(AddressRange));
    for (HeapSpace kind = 0; kind < SPACES; kind++) {
        g_autoptr(GArray) ranges = heap_spaces_ranges(spaces, kind);
        g_array_append_vals(all, ranges->data, ranges->len);
    }
    sort_by_address(all);
    return add_footprint(space, all, spaces->empty_bytes, profile, error);
}

static bool add_objects(AddressSpace *space, HeapTarget *target, const HeapSpaces *survey,
                        ThreadId thread, Profile *profile, GError **error)
{
    Capture capture;
    bool captured = capture_heap(space, target, survey, &capture, error);
    g_clear_pointer(&target->domains, g_array_unref);
    if (!captured)
        return false;

    g_autoptr(HeapGraph) graph = capture.graph;
    heap_samples_add(profile, thread, graph);
    for (HeapSpace kind = 0; kind < SPACES; kind++) {
        profile_add_figure(profile, HEAP_FIGURES_CAPACITY, space_names[kind],
                           capture.capacity[kind]);
        profile_add_figure(profile, HEAP_FIGURES_LIVE, space_names[kind], graph->live_bytes[kind]);
    }
    profile_add_figure(profile, HEAP_FIGURES, HEAP_FIGURE_PAUSE, capture.pause_ns);
    if (graph->dangling) {
        g_autofree char *notice = g_strdup_printf(
            "%" PRIu64 " references lead to no object and were not followed: native or unsafe "
            "code may have corrupted the heap",
            graph->dangling);
        profile_add_notice(profile, notice);
    }
    return true;
}

static const char *class_name(const HeapTarget *target, Memory *memory, uint64_t klass)
{
    return mono_class_name(target->data, memory, klass);
}

static uint64_t first_variable_in(const HeapTarget *target, uint64_t function)
{
    return collector_first_variable(mono_runtime_binary(target->data),
                                    mono_runtime_bias(target->data), function);
}

static bool take_sgen(AddressSpace *space, MonoRuntime *runtime, bool objects, ThreadId thread,
                      Profile *profile, GError **error)
{
    const MonoBinary *binary = mono_runtime_binary(runtime);
    HeapTarget target = {.mono = mono_runtime_offsets(runtime),
                         .layout = heap_layout_for(binary),
                         .class_name = class_name,
                         .first_variable_in = first_variable_in,
                         .data = runtime};
    if (!target.layout)
        return loader_fail(error, "`heap` needs Mono 5 or later, and process %d runs %s",
                           proc_pid(address_space_proc(space)), mono_binary_version(binary));
    if (!sgen_globals_find(binary, mono_runtime_bias(runtime), address_space_memory(space),
                           &target.globals, error))
        return false;
    g_autoptr(HeapSpaces) survey = capture_survey(space, &target, error);
    return survey && add_sgen_footprint(space, survey, profile, error) &&
           (!objects || add_objects(space, &target, survey, thread, profile, error));
}

/* Gives the thread that stands for the process in every sample. */
static ThreadId describe(const AddressSpace *space, const MonoRuntime *runtime, Profile *profile)
{
    describe_machine(profile);
    profile_info(profile)->start_unix_ns = g_get_real_time() * 1000;
    profile_info(profile)->events = 1U << EVENT_HEAP;
    pid_t pid = proc_pid(address_space_proc(space));
    ProfileProcess process =
        describe_process(profile, pid, address_space_application(space), space, runtime);
    ProfileThread thread = {
        .process = profile_set_process(profile, 0, &process), .tid = pid, .name = process.name};
    return profile_set_thread(profile, 0, &thread);
}

bool snapshot_take(AddressSpace *space, bool objects, Profile *profile, GError **error)
{
    MonoRuntime *runtime = address_space_runtime(space, error);
    if (!runtime)
        return false;
    ThreadId thread = describe(space, runtime, profile);
    return mono_binary_collector(mono_runtime_binary(runtime)) == MONO_COLLECTOR_BOEHM
               ? take_boehm(space, runtime, profile, error)
               : take_sgen(space, runtime, objects, thread, profile, error);
}
