#include "symres/mono/aot_image.h"

#include "symres/mono/aot_code.h"
#include "symres/mono/aot_method.h"
#include "symres/mono/aot_names.h"
#include "symres/mono/sequence_points.h"

struct AotImage {
    AotFile file;
    AotIcalls *icalls;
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
        return nullptr;
    elf_file_ref(file);
    image->icalls = aot_icalls_new(&image->file);
    return g_steal_pointer(&image);
}

void aot_image_free(AotImage *image)
{
    if (!image)
        return;
    g_clear_pointer(&image->code, aot_code_map_free);
    aot_icalls_free(image->icalls);
    aot_file_clear(&image->file);
    elf_file_unref(image->file.elf);
    g_free(image);
}

const char *aot_image_assembly_name(const AotImage *image)
{
    return image->file.own.name;
}

const char *aot_image_assembly_mvid(const AotImage *image)
{
    return image->file.own.mvid;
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

uint64_t aot_image_stub_slots(const AotImage *image, const AotCode *code)
{
    const AotBlock *block = &image->file.blocks[code->index];
    bool single = code->index == AOT_BLOCK_IMT || code->index == AOT_BLOCK_UNBOX_ARBITRARY;
    uint64_t slot =
        block->first_slot + (code->start - block->start) / block->size * (single ? 1 : 2);
    return image->file.tables[AOT_GOT] + slot * sizeof(uint64_t);
}

bool aot_image_il_offset(AotImage *image, const AotCode *code, uint64_t address,
                         uint32_t *il_offset)
{
    AotMethod method;
    if (code->kind != AOT_CODE_METHOD || !aot_method_read(&image->file, code->index, &method))
        return false;
    g_autoptr(SequencePoints) points = aot_method_sequence_points(&method);
    return points && sequence_points_find(points, address - code->start, il_offset);
}

AotName *aot_image_describe(AotImage *image, const AotCode *code, AotAssemblyFinder find,
                            void *data)
{
    AotDecoder decoder = {
        .file = &image->file, .icalls = image->icalls, .find = find, .find_data = data};
    return aot_name_new(&decoder, code);
}
