/*
 * A domain has a linked list of assemblies, and each points to its MonoImage. An image holds its
 * whole PE file in memory, mapped or copied, unless System.Reflection.Emit is building it. One
 * loaded from a byte array has a made-up name in place of a path.
 */
#include "symres/mono/images.h"

#include "symres/metadata/assembly.h"
#include "symres/metadata/type_name.h"

enum {
    MOST_ASSEMBLIES = 1 << 17, /* in one domain; old serializers leak one for each call */
    MOST_TYPE_NAMES = 256,     /* in one image; only custom modifiers need them */
};

typedef struct {
    MonoImageInfo info;
    GHashTable *type_names; /* by token; nullptr until one is asked for */
} Image;

static void image_info_free(void *data)
{
    MonoImageInfo *info = data;
    g_clear_pointer(&((Image *)data)->type_names, g_hash_table_unref);
    g_free(info->assembly);
    g_free(info->path);
    g_free(info->mvid);
    g_free(info);
}

const MonoImageInfo *mono_image_describe(MonoRuntime *runtime, Memory *memory, uint64_t image)
{
    GHashTable *memo = mono_runtime_memo(runtime, MONO_MEMO_IMAGES, image_info_free);
    MonoImageInfo *info = g_hash_table_lookup(memo, GSIZE_TO_POINTER(image));
    if (info)
        return info;

    const MonoLayout *layout = mono_runtime_offsets(runtime);
    g_autofree char *path = memory_read_name(memory, image + layout->image_path);
    if (!path)
        return nullptr;
    info = g_malloc0(sizeof(Image));
    *info = (MonoImageInfo){
        .address = image,
        .assembly = memory_read_name(memory, image + layout->image_assembly_name),
        .mvid = memory_read_name(memory, image + layout->image_mvid),
        .data = memory_read_u64(memory, image + layout->image_data),
        .size = memory_read_u32(memory, image + layout->image_size),
    };
    /* A process that ended meanwhile must not leave a half-read image behind. */
    if (!memory_read_u64(memory, image + layout->image_path)) {
        image_info_free(info);
        return nullptr;
    }
    if (!info->assembly) /* a module other than its assembly's first */
        info->assembly = g_path_get_basename(path);
    if (info->data && g_path_is_absolute(path))
        info->path = g_steal_pointer(&path);
    g_hash_table_insert(memo, GSIZE_TO_POINTER(image), info);
    return info;
}

GPtrArray *mono_list_images(MonoRuntime *runtime, Memory *memory)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    GPtrArray *images = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr); /* links and images */
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    for (guint i = 0; i < domains->len; i++) {
        uint64_t link = memory_read_u64(memory, g_array_index(domains, uint64_t, i) +
                                                    layout->domain_assemblies);
        for (unsigned n = 0;
             link && n < MOST_ASSEMBLIES && g_hash_table_add(seen, GSIZE_TO_POINTER(link)); n++) {
            uint64_t assembly = memory_read_u64(memory, link);
            uint64_t image = memory_read_u64(memory, assembly + layout->assembly_image);
            const MonoImageInfo *info = mono_image_describe(runtime, memory, image);
            if (info && g_hash_table_add(seen, GSIZE_TO_POINTER(image)))
                g_ptr_array_add(images, (void *)info);
            link = memory_read_u64(memory, link + sizeof(uint64_t));
        }
    }
    return images;
}

const char *mono_image_type_name(MonoRuntime *runtime, Memory *memory, uint64_t address,
                                 uint32_t token)
{
    Image *image = (Image *)mono_image_describe(runtime, memory, address);
    if (!image)
        return nullptr;
    if (!image->type_names)
        image->type_names = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    void *name = nullptr;
    if (g_hash_table_lookup_extended(image->type_names, GUINT_TO_POINTER(token), nullptr, &name) ||
        g_hash_table_size(image->type_names) >= MOST_TYPE_NAMES)
        return name;

    /* A module has one or two such types, which is no reason to keep a copy of its metadata. */
    g_autoptr(Assembly) assembly =
        assembly_read(memory, image->info.data, image->info.size, nullptr);
    name = assembly ? type_name_of_token(assembly_tables(assembly), token, nullptr) : nullptr;
    g_hash_table_insert(image->type_names, GUINT_TO_POINTER(token), name);
    return name;
}
