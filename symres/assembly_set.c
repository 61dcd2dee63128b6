#include "symres/assembly_set.h"

#include "symres/descriptor.h"

#include <string.h>

/* So that an assembly that cannot be found does not cost a walk of the process each time. */
#define LISTING_INTERVAL_US 20000

typedef struct {
    KnownAssembly known;
    uint64_t data, size;
    Assembly *metadata;
    SourceLines *lines;
    bool metadata_tried, lines_tried;
} Entry;

struct AssemblySet {
    AddressSpace *space;
    GPtrArray *entries;
    GHashTable *by_mvid;
    int64_t listed_at;
};

static void entry_free(Entry *entry)
{
    g_clear_pointer(&entry->lines, source_lines_free);
    g_clear_pointer(&entry->metadata, assembly_free);
    g_free(entry->known.name);
    g_free(entry->known.mvid);
    g_free(entry->known.path);
    g_free(entry);
}

AssemblySet *assembly_set_new(AddressSpace *space)
{
    AssemblySet *set = g_new0(AssemblySet, 1);
    set->space = space;
    set->entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_free);
    set->by_mvid = g_hash_table_new(g_str_hash, g_str_equal);
    return set;
}

void assembly_set_free(AssemblySet *set)
{
    g_hash_table_unref(set->by_mvid);
    g_ptr_array_unref(set->entries);
    g_free(set);
}

static Entry *add_entry(AssemblySet *set, const char *name, const char *mvid, const char *path)
{
    Entry *entry = g_new0(Entry, 1);
    entry->known = (KnownAssembly){g_strdup(name), g_strdup(mvid), g_strdup(path)};
    g_ptr_array_add(set->entries, entry);
    g_hash_table_insert(set->by_mvid, entry->known.mvid, entry);
    return entry;
}

const KnownAssembly *assembly_set_add(AssemblySet *set, const MonoImageInfo *image)
{
    if (!image || !image->mvid || !image->size)
        return nullptr;
    Entry *entry = g_hash_table_lookup(set->by_mvid, image->mvid);
    if (!entry)
        entry = add_entry(set, image->assembly, image->mvid, image->path);
    entry->data = image->data;
    entry->size = image->size;
    return &entry->known;
}

static void add_loaded_images(AssemblySet *set)
{
    MonoRuntime *runtime = address_space_runtime(set->space, nullptr);
    if (!runtime)
        return;
    g_autoptr(GPtrArray) images = mono_list_images(runtime, address_space_memory(set->space));
    for (guint i = 0; i < images->len; i++)
        assembly_set_add(set, images->pdata[i]);
}

static const KnownAssembly *look_up(const AssemblySet *set, const char *name, const char *mvid)
{
    if (mvid)
        return g_hash_table_lookup(set->by_mvid, mvid);
    const KnownAssembly *found = nullptr;
    for (guint i = 0; i < set->entries->len; i++) {
        const KnownAssembly *known = set->entries->pdata[i];
        if (g_strcmp0(known->name, name) != 0)
            continue;
        if (found)
            return nullptr;
        found = known;
    }
    return found;
}

const KnownAssembly *assembly_set_find(AssemblySet *set, const char *name, const char *mvid)
{
    const KnownAssembly *known = look_up(set, name, mvid);
    if (known || g_get_monotonic_time() < set->listed_at + LISTING_INTERVAL_US)
        return known;
    add_loaded_images(set);
    known = look_up(set, name, mvid);
    if (!known &&
        address_space_runtime(set->space, nullptr)) /* one that is starting lists nothing */
        set->listed_at = g_get_monotonic_time();
    return known;
}

void assembly_set_add_file(AssemblySet *set, const char *path, const char *mvid)
{
    if (assembly_set_find(set, nullptr, mvid))
        return;
    g_auto(Descriptor) fd = proc_open_path(address_space_proc(set->space), path, nullptr);
    g_autoptr(Assembly) assembly = fd < 0 ? nullptr : assembly_read_file(fd, nullptr);
    if (!assembly || strcmp(assembly_mvid(assembly), mvid) != 0)
        return;
    Entry *entry = add_entry(set, assembly_name(assembly), mvid, path);
    entry->metadata = g_steal_pointer(&assembly);
    entry->metadata_tried = true;
}

const GPtrArray *assembly_set_list(const AssemblySet *set)
{
    return set->entries;
}

/* Takes `assembly`, and gives it back if it is the entry's. */
static Assembly *if_matching(const Entry *entry, Assembly *assembly)
{
    if (assembly && strcmp(assembly_mvid(assembly), entry->known.mvid) != 0)
        g_clear_pointer(&assembly, assembly_free);
    return assembly;
}

static Assembly *read_metadata(const AssemblySet *set, const Entry *entry)
{
    Memory *memory = address_space_memory(set->space);
    Assembly *assembly =
        if_matching(entry, assembly_read(memory, entry->data, entry->size, nullptr));
    if (assembly || !entry->known.path)
        return assembly;
    g_auto(Descriptor) fd =
        proc_open_path(address_space_proc(set->space), entry->known.path, nullptr);
    return fd < 0 ? nullptr : if_matching(entry, assembly_read_file(fd, nullptr));
}

Assembly *assembly_set_metadata(AssemblySet *set, const KnownAssembly *known)
{
    Entry *entry = (Entry *)known;
    if (!entry->metadata_tried)
        entry->metadata = read_metadata(set, entry);
    entry->metadata_tried = true;
    return entry->metadata;
}

SourceLines *assembly_set_lines(AssemblySet *set, const KnownAssembly *known)
{
    Entry *entry = (Entry *)known;
    if (entry->lines_tried)
        return entry->lines;
    entry->lines_tried = true;
    const Proc *proc = address_space_proc(set->space);
    const Extent image = {
        .memory = address_space_memory(set->space), .start = entry->data, .size = entry->size};
    if (source_lines_may_exist(&image, proc, known->path) && assembly_set_metadata(set, known))
        entry->lines = source_lines_open(entry->metadata, proc, known->path);
    return entry->lines;
}

Assembly *assembly_set_find_metadata(const char *name, const char *mvid, void *set)
{
    const KnownAssembly *known = assembly_set_find(set, name, mvid);
    return known ? assembly_set_metadata(set, known) : nullptr;
}
