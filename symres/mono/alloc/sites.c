/*
 * All native allocation goes through the functions mono_gc_alloc_*. They are not exported, but
 * they are the ones that raise gc_allocation.
 *
 * Under SGen they call sgen_try_alloc_obj_nolock and, if that fails, sgen_alloc_obj_nolock. These
 * two alone assert "*p == NULL". Under Boehm they call libgc, which is exported.
 *
 * Boehm's slow paths are known where threads have free lists of their own. But no Boehm has a
 * managed allocator, so in any other build mono_gc_alloc_* see every object.
 */
#include "symres/mono/alloc/sites.h"

#include "symres/error.h"
#include "symres/x86/allocator_code.h"
#include "symres/x86/search.h"

enum {
    MOST_ALLOCATORS = 16
}; /* SGen has 6, and Boehm 4 */

typedef bool FindSites(ElfFile *file, const GArray *allocators, AllocSites *found);

static bool find_sgen(ElfFile *file, const GArray *allocators, AllocSites *found)
{
    g_autoptr(GArray) asserting = x86_find_string_users(file, "*p == NULL");
    for (guint i = 0; i < allocators->len; i++) {
        g_autoptr(GArray) code = x86_decode(file, g_array_index(allocators, AddressRange, i));
        g_autoptr(GArray) callees = x86_callees(code);
        uint64_t pair[2];
        size_t count = 0;
        for (guint n = 0; n < callees->len && count < G_N_ELEMENTS(pair); n++)
            if (address_ranges_start_at(asserting, g_array_index(callees, uint64_t, n)))
                pair[count++] = g_array_index(callees, uint64_t, n);
        if (count < G_N_ELEMENTS(pair) || pair[0] == pair[1])
            continue;
        if (!x86_read_sgen_allocator(file, pair[0], found))
            return false;
        if (!found->thread_list) {
            found->nursery_bits = x86_export_global(file, "mono_gc_get_generation");
            found->minor_collections = x86_export_global(file, "mono_gc_collection_count");
        }
        return x86_add_entry_site(file, pair[1], ALLOC_ROLE_LOCKED, found);
    }
    return false;
}

static bool find_each(ElfFile *file, const GArray *allocators, AllocSites *found)
{
    for (guint i = 0; i < allocators->len; i++)
        if (!x86_add_entry_site(file, g_array_index(allocators, AddressRange, i).start,
                                ALLOC_ROLE_EACH, found))
            return false;
    return true;
}

static bool find_boehm(ElfFile *file, const GArray *allocators, AllocSites *found)
{
    if (x86_read_boehm_allocator(file, allocators, found))
        return true;
    g_array_set_size(found->sites, 0);
    /* With no count, totals come out several times low where probes slow a window much. */
    return (x86_read_bdwgc_allocator(file, allocators, found) ||
            find_each(file, allocators, found)) &&
           found->boehm.size_map;
}

static AllocSites *find_with(FindSites *find, const MonoBinary *binary, ProbeSites *events,
                             GError **error)
{
    g_autoptr(GArray) allocators = probe_sites_raising_functions(events, "gc_allocation");
    g_autoptr(AllocSites) found = g_new0(AllocSites, 1);
    found->collector = mono_binary_collector(binary);
    found->sites = g_array_new(false, false, sizeof(AllocSite));
    if (allocators->len > 0 && allocators->len <= MOST_ALLOCATORS &&
        find(mono_binary_file(binary), allocators, found))
        return g_steal_pointer(&found);
    g_set_error(error, SYMRES_ERROR, 0, "cannot find this runtime's allocator: %s",
                allocators->len ? "its code has an unfamiliar shape"
                                : "it needs the profiler API of Mono 5.6 or later");
    return nullptr;
}

AllocSites *alloc_sites_find(const MonoBinary *binary, ProbeSites *events, GError **error)
{
    bool sgen = mono_binary_collector(binary) == MONO_COLLECTOR_SGEN;
    return find_with(sgen ? find_sgen : find_boehm, binary, events, error);
}

AllocSites *alloc_sites_find_each(const MonoBinary *binary, ProbeSites *events, GError **error)
{
    return find_with(find_each, binary, events, error);
}

bool alloc_sites_see_each(const AllocSites *sites)
{
    return g_array_index(sites->sites, AllocSite, sites->sites->len - 1).role == ALLOC_ROLE_EACH;
}

void alloc_sites_free(AllocSites *sites)
{
    if (sites)
        g_array_unref(sites->sites);
    g_free(sites);
}
