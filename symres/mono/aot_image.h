/* Code that `mono --aot` compiled ahead of time. Addresses are the file's own. */
#pragma once

#include "symres/elf_file.h"
#include "symres/mono/aot_piece.h"

typedef struct AotImage AotImage;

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

/* Where the GOT slots of an AOT_CODE_BLOCK_STUB are; see aot_stubs.h. */
uint64_t aot_image_stub_slots(const AotImage *image, const AotCode *code);

/* The IL offset at `address`, where the image has sequence points. */
bool aot_image_il_offset(AotImage *image, const AotCode *code, uint64_t address,
                         uint32_t *il_offset);

/* nullptr if the name cannot be known. */
AotName *aot_image_describe(AotImage *image, const AotCode *code, AotAssemblyFinder find,
                            void *data);
