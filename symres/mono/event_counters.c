/*
 * mono_handle_exception adds to a performance counter and jumps to the function that raises
 * exception_throw. mini_method_compile adds to its statistics just before it raises jit_begin.
 * mono_gc_collection_count reads SGen's statistics, and Boehm adds to its own just before it raises
 * a gc_event.
 */
#include "symres/mono/event_counters.h"

#include "symres/eh_frame.h"
#include "symres/x86/atomic_counter.h"
#include "symres/x86/search.h"

static uint64_t counter_before(Module *module, const MonoRuntime *runtime, Memory *memory,
                               uint64_t place)
{
    AtomicCounter counter;
    if (!x86_atomic_counter_before(module_file(module), place, &counter))
        return 0;
    uint64_t base = mono_runtime_bias(runtime) + counter.address;
    if (counter.indirect)
        base = memory_read_u64(memory, base);
    return base ? base + counter.offset : 0;
}

uint64_t mono_throw_counter(Module *module, const MonoRuntime *runtime, Memory *memory)
{
    const GArray *sites =
        probe_sites_find(module_probe_sites(module), PROBE_EXCEPTION_THROW, nullptr);
    AddressRange raiser;
    if (!sites || !eh_frame_function(module_file(module),
                                     g_array_index(sites, ProbeSite, 0).address, &raiser))
        return 0;
    g_autoptr(GArray) callers =
        x86_find_mentions(module_file(module), (AddressRange){raiser.start, raiser.start + 1});
    uint64_t address = 0;
    for (guint i = 0; !address && i < callers->len; i++)
        address = counter_before(module, runtime, memory, g_array_index(callers, uint64_t, i));
    return address;
}

static uint64_t counter_of_event(Module *module, const MonoRuntime *runtime, Memory *memory,
                                 ProbeEvent event)
{
    const GArray *sites = probe_sites_find(module_probe_sites(module), event, nullptr);
    uint64_t address = 0;
    for (guint i = 0; sites && !address && i < sites->len; i++)
        address =
            counter_before(module, runtime, memory, g_array_index(sites, ProbeSite, i).address);
    return address;
}

uint64_t mono_compile_counter(Module *module, const MonoRuntime *runtime, Memory *memory)
{
    return counter_of_event(module, runtime, memory, PROBE_JIT_BEGIN);
}

uint64_t mono_collection_counter(Module *module, const MonoRuntime *runtime, Memory *memory)
{
    if (mono_binary_collector(mono_runtime_binary(runtime)) == MONO_COLLECTOR_BOEHM)
        return counter_of_event(module, runtime, memory, PROBE_GC_EVENT);
    uint64_t stats = x86_export_global(module_file(module), "mono_gc_collection_count");
    return stats ? mono_runtime_bias(runtime) + stats : 0;
}
