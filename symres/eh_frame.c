/*
 * .eh_frame_hdr lists every function's start, in order, with the place of its frame description
 * entry (FDE), which holds its length and its unwind program. libdw runs the programs, but has no
 * call that gives a function's bounds, so those two fields are read here.
 */
#include "symres/eh_frame.h"

#include "symres/x86/bare_code.h"
#include "symres/x86/cfi.h"

#include <dwarf.h>

/* The one form of the header that linkers write, and that libgcc can search. */
typedef struct __attribute__((packed)) {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
} Header;

typedef struct __attribute__((packed)) {
    int32_t start, fde; /* both from the header's address */
} Entry;

typedef struct __attribute__((packed)) {
    uint32_t length, cie;
    union {
        struct {
            int32_t start;
            uint32_t size;
        } narrow;
        struct {
            uint64_t start, size;
        } wide;
    };
} Fde;

typedef struct {
    ElfFile *file;
    uint64_t base;
    const Entry *entries;
    size_t count;
    Dwarf_CFI *cfi;
    bool cfi_opened;
    GArray *bare; /* of BareCode; nullptr until it is first needed */
} EhFrame;

static void read_table(EhFrame *frames)
{
    const Header *header =
        (const Header *)elf_file_bytes(frames->file, frames->base, sizeof *header);
    if (!header || header->version != 1 || header->count_encoding != DW_EH_PE_udata4 ||
        header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    frames->entries = (const Entry *)elf_file_bytes(frames->file, frames->base + sizeof *header,
                                                    header->count * sizeof(Entry));
    frames->count = frames->entries ? header->count : 0;
}

static void release(void *table)
{
    EhFrame *frames = table;
    if (frames->cfi)
        dwarf_cfi_end(frames->cfi);
    g_clear_pointer(&frames->bare, g_array_unref);
    g_free(frames);
}

static EhFrame *frames_of(ElfFile *file)
{
    ElfFrames *kept = elf_file_frames(file);
    if (!kept->table) {
        EhFrame *frames = g_new(EhFrame, 1);
        *frames = (EhFrame){.file = file, .base = elf_file_segment(file, PT_GNU_EH_FRAME)};
        if (frames->base)
            read_table(frames);
        *kept = (ElfFrames){frames, release};
    }
    return kept->table;
}

size_t eh_frame_function_count(ElfFile *file)
{
    return frames_of(file)->count;
}

static uint64_t start_at(const EhFrame *frames, size_t index)
{
    return index < frames->count ? frames->base + frames->entries[index].start : UINT64_MAX;
}

bool eh_frame_function_at(ElfFile *file, size_t index, AddressRange *range)
{
    const EhFrame *frames = frames_of(file);
    if (index >= frames->count)
        return false;
    uint64_t start = start_at(frames, index);
    uint64_t address = frames->base + frames->entries[index].fde;
    const Fde *fde = (const Fde *)elf_file_bytes(frames->file, address, sizeof *fde);
    if (!fde)
        return false;

    /* The FDE repeats the start, absolute or relative, and so shows how wide its fields are. */
    uint64_t relative = start - (address + offsetof(Fde, narrow)), size;
    bool fits_wide = fde->length >= sizeof *fde - sizeof fde->length;
    if (fits_wide && (fde->wide.start == start || fde->wide.start == relative))
        size = fde->wide.size;
    else if ((uint64_t)fde->narrow.start == start || (uint64_t)fde->narrow.start == relative)
        size = fde->narrow.size;
    else
        return false;
    *range = (AddressRange){start, start + size};
    return range->end > start;
}

/* The index of the first function that starts after `address`. */
static size_t index_after(const EhFrame *frames, uint64_t address)
{
    size_t low = 0, high = frames->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_at(frames, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool described_function(const EhFrame *frames, uint64_t address, AddressRange *range)
{
    size_t after = index_after(frames, address);
    return after && eh_frame_function_at(frames->file, after - 1, range) &&
           address_range_holds(*range, address);
}

static bool is_described(uint64_t address, const void *frames)
{
    AddressRange range;
    return described_function(frames, address, &range);
}

static const GArray *bare_code(EhFrame *frames)
{
    if (!frames->bare)
        frames->bare = bare_code_find(frames->file, is_described, frames);
    return frames->bare;
}

bool eh_frame_function(ElfFile *file, uint64_t address, AddressRange *range)
{
    EhFrame *frames = frames_of(file);
    if (described_function(frames, address, range))
        return true;
    const BareCode *bare = bare_code_at(bare_code(frames), address);
    if (bare)
        *range = (AddressRange){bare->function, bare->range.end};
    return bare != nullptr;
}

static struct unwind_rule undescribed_rule(EhFrame *frames, uint64_t address, uint64_t *end)
{
    *end = start_at(frames, index_after(frames, address));
    for (guint i = 0; i < bare_code(frames)->len; i++) {
        uint64_t start = g_array_index(frames->bare, BareCode, i).range.start;
        if (start > address)
            *end = MIN(*end, start);
    }
    const BareCode *bare = bare_code_at(bare_code(frames), address);
    if (!bare)
        return (struct unwind_rule){.kind = UNWIND_NONE};
    *end = MIN(*end, bare->range.end);
    return bare->rule;
}

static Dwarf_CFI *open_cfi(EhFrame *frames)
{
    size_t size;
    /* libdw reads both sections whole; asking for them first applies our limit on their size. */
    if (!frames->cfi_opened && elf_file_section_data(frames->file, ".eh_frame", &size) &&
        elf_file_section_data(frames->file, ".eh_frame_hdr", &size))
        frames->cfi = dwarf_getcfi_elf(elf_file_libelf(frames->file));
    frames->cfi_opened = true;
    return frames->cfi;
}

struct unwind_rule eh_frame_rule(ElfFile *file, uint64_t address, uint64_t *end)
{
    EhFrame *frames = frames_of(file);
    AddressRange function;
    if (!described_function(frames, address, &function))
        return undescribed_rule(frames, address, end);

    *end = function.end;
    g_autofree Dwarf_Frame *frame = nullptr;
    if (!open_cfi(frames) || dwarf_cfi_addrframe(frames->cfi, address, &frame) != 0)
        return (struct unwind_rule){.kind = UNWIND_UNSUPPORTED};
    Dwarf_Addr row_end;
    dwarf_frame_info(frame, nullptr, &row_end, nullptr);
    if (row_end > address)
        *end = MIN(*end, row_end);
    return cfi_rule(frame, address, end);
}
