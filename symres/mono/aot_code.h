/* Where each piece of code in an AOT image lies, and how to unwind it. */
#pragma once

#include "symres/mono/aot_file.h"
#include "symres/mono/aot_piece.h"

typedef struct AotCodeMap AotCodeMap;

/* Borrows `file`. */
AotCodeMap *aot_code_map_new(const AotFile *file);
void aot_code_map_free(AotCodeMap *map);

/* As aot_image_find. */
bool aot_code_map_find(const AotCodeMap *map, uint64_t address, AotCode *code);

/* The exported name of code of the kind AOT_CODE_NAMED_STUB. */
const char *aot_code_stub_name(const AotFile *file, const AotCode *code);
