/* A piece of the code in an AOT image, and its name. */
#pragma once

#include "symres/metadata/assembly.h"

typedef enum {
    AOT_CODE_NONE,
    AOT_CODE_METHOD, /* wrappers and instantiations too */
    AOT_CODE_PLT,
    /* Only in full AOT images: */
    AOT_CODE_UNBOX,
    AOT_CODE_BLOCK_STUB, /* specific, static rgctx, IMT and their like */
    AOT_CODE_NAMED_STUB, /* generic, delegate, rgctx fetch, throw and their like */
} AotCodeKind;

/* A method, trampoline or PLT slot. */
typedef struct {
    uint64_t start, end;
    const uint8_t *unwind_ops; /* Mono's CFA bytecode; none for a frameless stub */
    uint32_t unwind_size, epilog_size;
    AotCodeKind kind;
    uint32_t index; /* for aot_image_describe */
} AotCode;

typedef struct {
    char *full_name; /* as --jitmap would spell it, or "[trampoline KIND] DETAIL" */
    char *class_name, *name_space;
    Assembly *assembly; /* borrowed: the one that defines the method, or nullptr */
    uint32_t token;     /* its MethodDef there, or 0 */
    bool wrapper, trampoline;
} AotName;

/* Gives the assembly with this simple name and MVID, borrowed, or nullptr. */
typedef Assembly *(*AotAssemblyFinder)(const char *name, const char *mvid, void *data);

void aot_name_free(AotName *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AotName, aot_name_free)
