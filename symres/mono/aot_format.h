/* How the AOT file format differs between releases of Mono. */
#pragma once

#include <stdint.h>

/* The blocks of identical trampolines in a full AOT mscorlib, in MonoAotTrampoline's order. */
enum {
    AOT_BLOCK_SPECIFIC,
    AOT_BLOCK_STATIC_RGCTX,
    AOT_BLOCK_IMT,
    AOT_BLOCK_GSHAREDVT_ARG,
    AOT_BLOCK_FTNPTR_ARG,
    AOT_BLOCK_UNBOX_ARBITRARY,
    AOT_BLOCK_LIMIT,
};

/* The pointers of MonoAotFileInfo that are used here. */
typedef enum {
    AOT_GOT,
    AOT_CODE_START,
    AOT_CODE_END,
    AOT_METHOD_ADDRESSES,
    AOT_BLOB,
    AOT_EX_INFO_OFFSETS,
    AOT_EXTRA_METHODS,
    AOT_IMAGE_TABLE,
    AOT_ASSEMBLY_MVID,
    AOT_ASSEMBLY_NAME,
    AOT_PLT,
    AOT_PLT_END,
    AOT_UNWIND_INFO,
    AOT_UNBOX_METHODS,
    AOT_UNBOX_METHODS_END,
    AOT_UNBOX_ADDRESSES,
    AOT_TABLE_LIMIT,
} AotTable;

/* Offsets in MonoAotFileInfo. */
typedef struct {
    uint16_t tables[AOT_TABLE_LIMIT];
    uint16_t method_count, collector_name;
    uint16_t block_starts, block_counts, block_slots, block_sizes; /* arrays of `blocks` elements */
    uint8_t blocks;
} AotLayout;

/* The values of MonoJumpInfoType that a PLT slot can have; 0 for one that a format lacks. */
typedef struct {
    uint8_t method, native_method, icall, native_icall, rgctx_fetch, lazy_fetch;
} AotPatches;

typedef struct {
    uint32_t version;
    unsigned release; /* the MONO_VERSION that writes it */
    const AotLayout *layout;
    const AotPatches *patches;
    const char *const *array_store_kinds; /* by MonoStelemrefKind, ending with nullptr */
    bool shares_arguments; /* lists of type arguments are given by blob offset, not in place */
    bool numbers_icalls;   /* JIT icalls are given by number, not by name */
} AotFormat;

/* nullptr for a version that is not known. */
const AotFormat *aot_format_find(uint32_t version);
