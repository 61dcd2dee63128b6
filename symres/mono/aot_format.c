/*
 * An AOT image exports one MonoAotFileInfo (mono/mini/aot-runtime.h), whose first word is the
 * format's version. Mono loads only images of its own version, so the version fixes the layout.
 */
#include "symres/mono/aot_format.h"

#include "symres/mono/layout.h"

static const AotLayout layout_4_8 = {
    .tables = {[AOT_GOT] = 8,
               [AOT_CODE_START] = 48,
               [AOT_CODE_END] = 56,
               [AOT_METHOD_ADDRESSES] = 64,
               [AOT_BLOB] = 72,
               [AOT_EX_INFO_OFFSETS] = 104,
               [AOT_EXTRA_METHODS] = 112,
               [AOT_IMAGE_TABLE] = 144,
               [AOT_ASSEMBLY_MVID] = 160,
               [AOT_ASSEMBLY_NAME] = 216,
               [AOT_PLT] = 224,
               [AOT_PLT_END] = 232,
               [AOT_UNWIND_INFO] = 240,
               [AOT_UNBOX_METHODS] = 248,
               [AOT_UNBOX_METHODS_END] = 256,
               [AOT_UNBOX_ADDRESSES] = 264},
    .method_count = 284,
    .collector_name = 300,
    .block_starts = 176,
    .block_counts = 372,
    .block_slots = 388,
    .block_sizes = 404,
    .blocks = 4,
};

static const AotLayout layout_5_14 = {
    .tables = {[AOT_GOT] = 8,
               [AOT_CODE_START] = 48,
               [AOT_CODE_END] = 56,
               [AOT_METHOD_ADDRESSES] = 64,
               [AOT_BLOB] = 72,
               [AOT_EX_INFO_OFFSETS] = 104,
               [AOT_EXTRA_METHODS] = 112,
               [AOT_IMAGE_TABLE] = 144,
               [AOT_ASSEMBLY_MVID] = 168,
               [AOT_ASSEMBLY_NAME] = 224,
               [AOT_PLT] = 232,
               [AOT_PLT_END] = 240,
               [AOT_UNWIND_INFO] = 248,
               [AOT_UNBOX_METHODS] = 256,
               [AOT_UNBOX_METHODS_END] = 264,
               [AOT_UNBOX_ADDRESSES] = 272},
    .method_count = 292,
    .collector_name = 308,
    .block_starts = 184,
    .block_counts = 384,
    .block_slots = 400,
    .block_sizes = 416,
    .blocks = 4,
};

static const AotLayout layout_6 = {
    .tables = {[AOT_GOT] = 8,
               [AOT_CODE_START] = 48,
               [AOT_CODE_END] = 56,
               [AOT_METHOD_ADDRESSES] = 64,
               [AOT_BLOB] = 88,
               [AOT_EX_INFO_OFFSETS] = 120,
               [AOT_EXTRA_METHODS] = 128,
               [AOT_IMAGE_TABLE] = 160,
               [AOT_ASSEMBLY_MVID] = 184,
               [AOT_ASSEMBLY_NAME] = 256,
               [AOT_PLT] = 264,
               [AOT_PLT_END] = 272,
               [AOT_UNWIND_INFO] = 280,
               [AOT_UNBOX_METHODS] = 288,
               [AOT_UNBOX_METHODS_END] = 296,
               [AOT_UNBOX_ADDRESSES] = 304},
    .method_count = 324,
    .collector_name = 344,
    .block_starts = 200,
    .block_counts = 440,
    .block_slots = 464,
    .block_sizes = 488,
    .blocks = 6,
};

static const AotPatches patches_4_8 = {
    .method = 3, .native_method = 56, .icall = 7, .native_icall = 31, .rgctx_fetch = 34};
static const AotPatches patches_5_14 = {
    .method = 3, .native_method = 54, .icall = 7, .native_icall = 31, .rgctx_fetch = 34};
static const AotPatches patches_6 = {.method = 3,
                                     .native_method = 53,
                                     .icall = 6,
                                     .native_icall = 30,
                                     .rgctx_fetch = 33,
                                     .lazy_fetch = 58};

static const char *const stores_4_8[] = {"object",    "sealed_class", "class",
                                         "interface", "complex",      nullptr};
static const char *const stores_5_14[] = {
    "object", "sealed_class", "class", "class_small_idepth", "interface", "complex", nullptr};

static const AotFormat formats[] = {
    {137, MONO_VERSION(4, 8), &layout_4_8, &patches_4_8, stores_4_8, false, false},
    {144, MONO_VERSION(5, 14), &layout_5_14, &patches_5_14, stores_5_14, false, false},
    {171, MONO_VERSION(6, 8), &layout_6, &patches_6, stores_5_14, true, true},
    {172, MONO_VERSION(6, 12), &layout_6, &patches_6, stores_5_14, true, true},
};

const AotFormat *aot_format_find(uint32_t version)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i].version == version)
            return &formats[i];
    }
    return nullptr;
}
