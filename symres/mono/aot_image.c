#include "symres/mono/aot_image.h"

#include "symres/metadata/method_name.h"
#include "symres/mono/aot_code.h"

enum {
    FIRST_METHOD_TOKEN = 0x06000001
};

struct AotImage {
    AotFile file;
    AotCodeMap *code; /* made when first needed */
};

bool aot_image_detect(ElfFile *file)
{
    AddressRange symbol;
    return elf_file_export(file, AOT_INFO_SYMBOL, &symbol);
}

AotImage *aot_image_open(ElfFile *file, GError **error)
{
    g_autofree AotImage *image = g_new0(AotImage, 1);
    if (!aot_file_init(&image->file, file, error))
        return NULL;
    elf_file_ref(file);
    return g_steal_pointer(&image);
}

void aot_image_free(AotImage *image)
{
    if (!image)
        return;
    g_clear_pointer(&image->code, aot_code_map_free);
    elf_file_unref(image->file.elf);
    g_free(image);
}

const char *aot_image_assembly_name(const AotImage *image)
{
    return image->file.assembly_name;
}

const char *aot_image_assembly_mvid(const AotImage *image)
{
    return image->file.assembly_mvid;
}

bool aot_image_find(AotImage *image, uint64_t address, AotCode *code)
{
    if (!image->code)
        image->code = aot_code_map_new(&image->file);
    return aot_code_map_find(image->code, address, code);
}

bool aot_image_next(AotImage *image, AotCode *code)
{
    while (code->end != UINT64_MAX) {
        if (aot_image_find(image, code->end, code))
            return true;
    }
    return false;
}

/* The compiler numbers methods by their row, and then goes on with wrappers and instantiations. */
bool aot_image_find_method(AotImage *image, uint32_t token, AotCode *code)
{
    uint64_t start = aot_code_method_start(&image->file, token - FIRST_METHOD_TOKEN);
    return start && aot_image_find(image, start, code);
}

bool aot_image_il_offset(AotImage *image, const AotCode *code, uint64_t address,
                         uint32_t *il_offset)
{
    (void)image, (void)code, (void)address, (void)il_offset;
    return false;
}

AotName *aot_image_describe(AotImage *image, const AotCode *code, AotAssemblyFinder find,
                            void *data)
{
    AotReader reference;
    if (code->kind != AOT_CODE_METHOD ||
        aot_file_extra_method(&image->file, code->index, &reference))
        return NULL;
    Assembly *assembly = find(image->file.assembly_name, image->file.assembly_mvid, data);
    uint32_t token = FIRST_METHOD_TOKEN + code->index;
    g_autoptr(MethodName) method =
        assembly ? method_name_read(assembly_tables(assembly), token, NULL) : NULL;
    if (!method)
        return NULL;
    AotName name = {.full_name = method_name_spell(method),
                    .class_name = g_strdup(method->class_name),
                    .name_space = g_strdup(method->name_space),
                    .assembly = assembly,
                    .token = token};
    return g_memdup2(&name, sizeof name);
}

void aot_name_free(AotName *name)
{
    if (!name)
        return;
    g_free(name->full_name);
    g_free(name->class_name);
    g_free(name->name_space);
    g_free(name);
}
