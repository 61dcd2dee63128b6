/*
 * An object starts with its vtable, of which a class has one in each domain. The vtable has the GC
 * descriptor, and the class the sizes. The descriptor of an Ephemeron array lists no references,
 * because the collector treats those apart.
 */
#include "symres/mono/heap/types.h"

#include "symres/mono/heap/descriptor.h"

#include <string.h>

enum {
    RECENT = 4096,        /* a direct-mapped cache, since every object needs a lookup */
    TYPE_LIMIT = 1 << 20, /* vtables, and words that proved not to be one */
};

struct HeapTypes {
    const HeapTarget *target;
    Memory *memory;
    GStringChunk *names;
    GHashTable *by_vtable; /* to HeapType, or nullptr */
    GHashTable *class_ids; /* by interned name */
    const HeapType *recent[RECENT];
};

static void type_free(void *data)
{
    HeapType *type = data;
    if (type)
        g_array_unref(type->references);
    g_free(type);
}

HeapTypes *heap_types_new(const HeapTarget *target, Memory *memory, GStringChunk *names)
{
    HeapTypes *types = g_new0(HeapTypes, 1);
    types->target = target;
    types->memory = memory;
    types->names = names;
    types->by_vtable = g_hash_table_new_full(nullptr, nullptr, nullptr, type_free);
    types->class_ids = g_hash_table_new(nullptr, nullptr);
    return types;
}

void heap_types_free(HeapTypes *types)
{
    if (!types)
        return;
    g_hash_table_unref(types->by_vtable);
    g_hash_table_unref(types->class_ids);
    g_free(types);
}

static bool has_domain(const HeapTypes *types, uint64_t vtable)
{
    const GArray *domains = types->target->domains;
    uint64_t domain = memory_read_u64(types->memory, vtable + types->target->mono->vtable_domain);
    for (guint i = 0; i < domains->len; i++)
        if (g_array_index(domains, uint64_t, i) == domain)
            return true;
    return false;
}

static void name_type(HeapTypes *types, HeapType *type)
{
    const char *name = types->target->class_name(types->target, types->memory, type->klass);
    char *interned = g_string_chunk_insert_const(types->names, name ? name : "[unknown]");
    if (!g_hash_table_contains(types->class_ids, interned))
        g_hash_table_insert(types->class_ids, interned,
                            GUINT_TO_POINTER(g_hash_table_size(types->class_ids)));
    type->name = interned;
    type->class_id = GPOINTER_TO_UINT(g_hash_table_lookup(types->class_ids, interned));
    if (type->shape == SHAPE_ARRAY && type->size == EPHEMERON_SIZE && !type->references->len &&
        !strcmp(interned, "System.Runtime.CompilerServices.Ephemeron[]"))
        type->shape = SHAPE_EPHEMERONS;
}

static HeapType *read_type(HeapTypes *types, uint64_t vtable)
{
    const MonoLayout *mono = types->target->mono;
    Memory *memory = types->memory;
    if (vtable & OBJECT_TAG_MASK || !has_domain(types, vtable))
        return nullptr;
    uint64_t descriptor = memory_read_u64(memory, vtable + mono->vtable_descriptor);
    HeapType type = {.vtable = vtable,
                     .klass = memory_read_u64(memory, vtable + mono->bpf.vtable_class)};
    type.rank = memory_read_u8(memory, type.klass + mono->class_rank);
    type.shape = type.rank                          ? SHAPE_ARRAY
                 : descriptor_is_string(descriptor) ? SHAPE_STRING
                                                    : SHAPE_FIXED;
    type.size = memory_read_u32(
        memory, type.klass + (type.rank ? CLASS_ELEMENT_SIZE : mono->class_instance_size));
    if (type.size > INT32_MAX || (!type.rank && type.size < OBJECT_HEADER))
        return nullptr;

    g_autoptr(GArray) references = descriptor_references(types->target, memory, descriptor);
    if (!references || (references->len && g_array_index(references, uint32_t,
                                                         references->len - 1) >= type.size / WORD))
        return nullptr;
    type.references = g_steal_pointer(&references);
    name_type(types, &type);
    return g_memdup2(&type, sizeof type);
}

const HeapType *heap_types_find(HeapTypes *types, uint64_t vtable)
{
    const HeapType **recent = &types->recent[(vtable / WORD ^ vtable / WORD / RECENT) % RECENT];
    if (*recent && (*recent)->vtable == vtable)
        return *recent;
    void *key = GSIZE_TO_POINTER(vtable), *type = nullptr;
    if (!g_hash_table_lookup_extended(types->by_vtable, key, nullptr, &type) &&
        g_hash_table_size(types->by_vtable) < TYPE_LIMIT) {
        type = read_type(types, vtable);
        g_hash_table_insert(types->by_vtable, key, type);
    }
    if (type)
        *recent = type;
    return type;
}

uint32_t heap_types_class_count(const HeapTypes *types)
{
    return g_hash_table_size(types->class_ids);
}

uint32_t heap_types_filler_element_size(const HeapTypes *types, uint64_t vtable)
{
    /* The fillers' vtable is the only one that belongs to no domain. */
    const MonoLayout *mono = types->target->mono;
    return memory_read_u64(types->memory, vtable + mono->vtable_domain)
               ? 0
               : descriptor_element_size(
                     memory_read_u64(types->memory, vtable + mono->vtable_descriptor));
}
