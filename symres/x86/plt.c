#include "symres/x86/plt.h"

enum {
    SHORT_SLOT = 8, /* in .plt.got, unless its slots begin with endbr64 */
};

static const char ENDBR64[] = "\xf3\x0f\x1e\xfa";
static const char BND_PREFIX[] = "\xf2";
static const char JUMP_THROUGH_RIP[] = "\xff\x25";

static bool skip(const uint8_t **code, const char *bytes)
{
    bool present = memcmp(*code, bytes, strlen(bytes)) == 0;
    *code += present ? strlen(bytes) : 0;
    return present;
}

static bool decode_slot(ElfFile *file, uint64_t slot, size_t size, uint64_t *got_entry)
{
    const uint8_t *start = elf_file_bytes(file, slot, size), *code = start;
    int32_t displacement;
    if (!code)
        return false;
    skip(&code, ENDBR64);
    skip(&code, BND_PREFIX);
    if (!skip(&code, JUMP_THROUGH_RIP) || code + sizeof displacement > start + size)
        return false;
    memcpy(&displacement, code, sizeof displacement);
    *got_entry = slot + (code - start) + sizeof displacement + displacement;
    return true;
}

bool plt_find_got_entry(ElfFile *file, uint64_t address, uint64_t *got_entry)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        AddressRange range;
        if (!elf_file_section(file, sections[i], &range) || !address_range_holds(range, address))
            continue;
        const uint8_t *code = elf_file_bytes(file, range.start, SHORT_SLOT);
        bool short_slots = g_str_equal(sections[i], ".plt.got") && code && !skip(&code, ENDBR64);
        size_t size = short_slots ? SHORT_SLOT : PLT_SLOT_SIZE;
        return decode_slot(file, address - (address - range.start) % size, size, got_entry);
    }
    return false;
}
