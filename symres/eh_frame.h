/* The part of an ElfFile that knows function bounds and unwind rules. Use it through elf_file.h. */
#pragma once

#include "symres/elf_file.h"

typedef struct EhFrame EhFrame;

/* `header` is where .eh_frame_hdr lies, and is empty if there is none. */
EhFrame *eh_frame_new(ElfFile *file, AddressRange header, uint64_t entry_point);
void eh_frame_free(EhFrame *frames);

size_t eh_frame_function_count(const EhFrame *frames);
bool eh_frame_function_at(const EhFrame *frames, size_t index, AddressRange *range);
bool eh_frame_function(EhFrame *frames, uint64_t address, AddressRange *range);
struct unwind_rule eh_frame_rule(EhFrame *frames, uint64_t address, uint64_t *end);
