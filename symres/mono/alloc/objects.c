/* Each object starts with its vtable. SGen lays them end to end, and Boehm in slots of one size. */
#include "symres/mono/alloc/objects.h"

#include "symres/mono/heap/types.h"

#include <string.h>

enum {
    MOST_TYPES = 1 << 16
};

struct AllocObjects {
    AllocClassNamer *namer;
    void *context;
    const MonoLayout *layout;
    Memory *memory;
    GStringChunk *names;
    GHashTable *types; /* HeapType, by vtable */
};

AllocObjects *alloc_objects_new(AllocClassNamer *namer, void *context)
{
    AllocObjects *objects = g_new(AllocObjects, 1);
    *objects = (AllocObjects){.namer = namer,
                              .context = context,
                              .names = g_string_chunk_new(MEMORY_PAGE_SIZE),
                              .types = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    return objects;
}

void alloc_objects_free(AllocObjects *objects)
{
    g_hash_table_unref(objects->types);
    g_string_chunk_free(objects->names);
    g_free(objects);
}

void alloc_objects_set_runtime(AllocObjects *objects, const MonoLayout *layout, Memory *memory)
{
    objects->layout = layout;
    objects->memory = memory;
}

void alloc_objects_forget(AllocObjects *objects)
{
    g_hash_table_remove_all(objects->types);
}

const char *alloc_objects_class_name(AllocObjects *objects, uint64_t klass)
{
    const char *name = objects->namer(objects->context, klass);
    return name ? g_string_chunk_insert_const(objects->names, name) : nullptr;
}

static const HeapType *find_type(AllocObjects *objects, uint64_t vtable)
{
    const HeapType *known = g_hash_table_lookup(objects->types, GSIZE_TO_POINTER(vtable));
    if (known || !objects->layout || !vtable)
        return known;
    const MonoLayout *layout = objects->layout;
    Memory *memory = objects->memory;
    HeapType type = {.klass = memory_read_u64(memory, vtable + layout->bpf.vtable_class)};
    if (!type.klass || !(type.name = alloc_objects_class_name(objects, type.klass)))
        return nullptr;
    type.rank = memory_read_u8(memory, type.klass + layout->class_rank);
    type.shape = type.rank                            ? SHAPE_ARRAY
                 : strcmp(type.name, "System.String") ? SHAPE_FIXED
                                                      : SHAPE_STRING;
    type.size = memory_read_u32(
        memory, type.klass + (type.rank ? CLASS_ELEMENT_SIZE : layout->class_instance_size));
    if (!type.rank && type.size < OBJECT_HEADER)
        return nullptr;
    if (g_hash_table_size(objects->types) == MOST_TYPES)
        alloc_objects_forget(objects);
    HeapType *kept = g_memdup2(&type, sizeof type);
    g_hash_table_insert(objects->types, GSIZE_TO_POINTER(vtable), kept);
    return kept;
}

bool alloc_objects_read(AllocObjects *objects, const uint64_t *header, AllocObject *object)
{
    const HeapType *type = find_type(objects, header[0]);
    if (type)
        *object = (AllocObject){type->name, heap_object_size(type, header)};
    return type;
}

static void add_to_part(GArray *parts, AllocObject object)
{
    AllocPart *part = alloc_find_part(parts, object);
    if (part) {
        part->bytes += object.size;
        part->objects++;
    } else {
        g_array_append_vals(parts, &(AllocPart){object, object.size, 1}, 1);
    }
}

GArray *alloc_objects_walk(AllocObjects *objects, const uint64_t *buffer, size_t size,
                           size_t stride, uint64_t *signature)
{
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(AllocPart));
    *signature = 1;
    for (size_t at = 0; at < size;) {
        uint64_t header[ARRAY_ELEMENTS / WORD] = {};
        memcpy(header, buffer + at / WORD, MIN(sizeof header, size - at));
        AllocObject object;
        if (!alloc_objects_read(objects, header, &object))
            return nullptr;
        size_t room = stride ? stride : object.size;
        if (object.size > room || room > size - at)
            return nullptr;
        add_to_part(parts, object);
        *signature = hash_mix(hash_mix(*signature, GPOINTER_TO_SIZE(object.name)), object.size);
        at += room;
    }
    return parts->len ? g_steal_pointer(&parts) : nullptr;
}
