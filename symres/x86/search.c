#include "symres/x86/search.h"

#include "symres/eh_frame.h"

#include <string.h>

enum {
    MAX_IMMEDIATE_SIZE = 4, /* what may follow a displacement in one instruction */
    MAX_MENTIONS = 4096,
    MAX_USERS = 256,
    SCAN_BLOCK = 256,
};

GArray *x86_decode_function(ElfFile *file, uint64_t address)
{
    AddressRange range;
    return x86_decode(file, eh_frame_function(file, address, &range) ? range : (AddressRange){});
}

uint64_t x86_export_global(ElfFile *file, const char *name)
{
    g_autoptr(GArray) code = x86_decode_export(file, name);
    g_autoptr(GArray) callees = x86_callees(code);
    g_autoptr(GArray) inner = callees->len == 1
                                  ? x86_decode_function(file, g_array_index(callees, uint64_t, 0))
                                  : nullptr;
    return x86_first_global(inner ? inner : code);
}

static const uint8_t *section_bytes(ElfFile *file, const char *name, AddressRange *range)
{
    return elf_file_section(file, name, range)
               ? elf_file_bytes(file, range->start, range->end - range->start)
               : nullptr;
}

static bool find_string(ElfFile *file, const char *text, uint64_t *address)
{
    AddressRange range;
    const uint8_t *bytes = section_bytes(file, ".rodata", &range);
    const uint8_t *found =
        bytes ? memmem(bytes, range.end - range.start, text, strlen(text) + 1) : nullptr;
    if (found)
        *address = range.start + (found - bytes);
    return found;
}

/* What the four bytes at `offset` in the code must hold to mention one of the targets. */
typedef struct {
    uint32_t relative, relative_span; /* from `relative - offset` on */
    uint32_t absolute, absolute_span; /* in code that is not position-independent */
} Mention;

static bool is_mention(const Mention *mention, const uint8_t *bytes, uint32_t offset)
{
    uint32_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return (word + offset - mention->relative < mention->relative_span) |
           (word - mention->absolute < mention->absolute_span);
}

/* Has no branch, and reads whole words in a row, so that the compiler vectorises it. */
static bool block_has_mention(const Mention *mention, const uint8_t *bytes, uint32_t start)
{
    uint32_t found = 0;
    for (uint32_t phase = start; phase < start + sizeof(uint32_t); phase++) {
        uint32_t words[SCAN_BLOCK / sizeof(uint32_t)];
        memcpy(words, bytes + phase, sizeof words);
        for (uint32_t i = 0; i < G_N_ELEMENTS(words); i++)
            found |= (words[i] + phase + 4 * i - mention->relative < mention->relative_span) |
                     (words[i] - mention->absolute < mention->absolute_span);
    }
    return found;
}

GArray *x86_find_mentions(ElfFile *file, AddressRange targets)
{
    GArray *places = g_array_new(false, false, sizeof(uint64_t));
    AddressRange text;
    const uint8_t *bytes = section_bytes(file, ".text", &text);
    if (!bytes || text.end - text.start < sizeof(uint32_t) || text.end - text.start > INT32_MAX)
        return places;
    uint32_t count = text.end - text.start - (sizeof(uint32_t) - 1);
    uint32_t span = targets.end - targets.start;
    const Mention mention = {targets.start - text.start - sizeof(uint32_t) - MAX_IMMEDIATE_SIZE,
                             span + MAX_IMMEDIATE_SIZE, targets.start, span};
    for (uint32_t start = 0; start < count && places->len < MAX_MENTIONS; start += SCAN_BLOCK) {
        if (start + SCAN_BLOCK <= count && !block_has_mention(&mention, bytes, start))
            continue;
        for (uint32_t offset = start; offset < MIN(start + SCAN_BLOCK, count); offset++) {
            uint64_t address = text.start + offset;
            if (is_mention(&mention, bytes, offset))
                g_array_append_val(places, address);
        }
    }
    return places;
}

static bool uses(const GArray *code, uint64_t target)
{
    for (guint i = 0; i < code->len; i++) {
        const X86Operand *global = x86_operand(x86_at(code, i), X86_OPERAND_GLOBAL);
        const X86Operand *immediate = x86_operand(x86_at(code, i), X86_OPERAND_IMMEDIATE);
        if ((global && (uint64_t)global->value == target) ||
            (immediate && (uint64_t)immediate->value == target))
            return true;
    }
    return false;
}

static GArray *find_users(ElfFile *file, uint64_t target)
{
    GArray *users = g_array_new(false, false, sizeof(AddressRange));
    g_autoptr(GArray) places = x86_find_mentions(file, (AddressRange){target, target + 1});
    uint64_t decoded_to = 0;
    for (guint i = 0; i < places->len && users->len < MAX_USERS; i++) {
        uint64_t place = g_array_index(places, uint64_t, i);
        AddressRange function;
        if (place < decoded_to || !eh_frame_function(file, place, &function) ||
            function.start < decoded_to)
            continue;
        decoded_to = function.end;
        g_autoptr(GArray) code = x86_decode(file, function);
        if (uses(code, target))
            g_array_append_val(users, function);
    }
    return users;
}

GArray *x86_find_string_users(ElfFile *file, const char *text)
{
    uint64_t address;
    return find_string(file, text, &address) ? find_users(file, address)
                                             : g_array_new(false, false, sizeof(AddressRange));
}
