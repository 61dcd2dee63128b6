/* Code that `mono --aot` compiled ahead of time. Addresses are the file's own. */
#pragma once

#include "symres/elf_file.h"
#include "symres/metadata/assembly.h"

typedef struct AotImage AotImage;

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
    Assembly *assembly; /* borrowed: the one that defines the method, or NULL */
    uint32_t token;     /* its MethodDef there, or 0 */
    bool wrapper, trampoline;
} AotName;

/* Gives the assembly with this simple name and MVID, borrowed, or NULL. */
typedef Assembly *(*AotAssemblyFinder)(const char *name, const char *mvid, void *data);

bool aot_image_detect(ElfFile *file);

/* Keeps a reference to `file`. Fails for a format version that is not known. */
AotImage *aot_image_open(ElfFile *file, GError **error);
void aot_image_free(AotImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AotImage, aot_image_free)

/* The assembly that the image was compiled from: its simple name, and its MVID as Mono prints it.
 */
const char *aot_image_assembly_name(const AotImage *image);
const char *aot_image_assembly_mvid(const AotImage *image);

/*
 * The code that holds `address`. If there is none, `code->end` is where the next begins, or
 * UINT64_MAX after the last.
 */
bool aot_image_find(AotImage *image, uint64_t address, AotCode *code);

/* Steps through all code in order of address. Start with a zeroed `code`. */
bool aot_image_next(AotImage *image, AotCode *code);

/* The code of a MethodDef; for a generic method, that which reference types share. */
bool aot_image_find_method(AotImage *image, uint32_t token, AotCode *code);

/* Where the GOT slots of an AOT_CODE_BLOCK_STUB are; see aot_stubs.h. */
uint64_t aot_image_stub_slots(const AotImage *image, const AotCode *code);

/* The IL offset at `address`, where the image has sequence points. */
bool aot_image_il_offset(AotImage *image, const AotCode *code, uint64_t address,
                         uint32_t *il_offset);

/* NULL if the name cannot be known. */
AotName *aot_image_describe(AotImage *image, const AotCode *code, AotAssemblyFinder find,
                            void *data);
void aot_name_free(AotName *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AotName, aot_name_free)
