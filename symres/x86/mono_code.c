#include "symres/x86/mono_code.h"

#include "symres/x86/decode.h"

#include <string.h>

enum {
    SEARCH_WINDOW = 128 << 10, /* the file is read only as far as the first match */
    LOAD_SIZE = 7,             /* mov variable(%rip),%rax */
    LONGEST_EPILOG = 128,
    RETURN = 0xc3,
};

/* The first global that `code` loads `size` bytes from, at or after instruction `*from`. */
static uint64_t next_load(const GArray *code, guint *from, uint8_t size)
{
    for (; *from < code->len; ++*from) {
        const X86Instruction *instruction = x86_at(code, *from);
        const X86Operand *global = x86_operand(instruction, X86_OPERAND_GLOBAL);
        if (global && global->size == size &&
            (instruction->operation == X86_MOVE || instruction->operation == X86_COMPARE))
            return global->value;
    }
    return 0;
}

bool mono_code_find_domains(ElfFile *file, uint64_t *domains, uint64_t *capacity)
{
    /* if (id < appdomain_list_size) domain = appdomains_list [id]; */
    g_autoptr(GArray) code = x86_decode_export(file, "mono_domain_get_by_id");
    guint at = 0;
    *capacity = next_load(code, &at, sizeof(uint16_t));
    *domains = next_load(code, &at, sizeof(uint64_t));
    return *capacity && *domains;
}

uint64_t mono_code_find_variable(ElfFile *file, const char *getter, uint8_t size)
{
    g_autoptr(GArray) code = x86_decode_export(file, getter);
    guint at = 0;
    return next_load(code, &at, size);
}

/* What follows the load of the variable in mono_get_cached_unwind_info, which is not exported. */
static const char *const unwind_cache_readers[] = {
    /* mov %edi,%edi; mov (%rax,%rdi,8),%rax; mov (%rax),%edx; add $4,%rax; mov %edx,(%rsi); ret */
    "\x89\xff\x48\x8b\x04\xf8\x8b\x10\x48\x83\xc0\x04\x89\x16\xc3",
    /* Not optimized: mov %rax,-8(%rbp); mov -36(%rbp),%eax; lea (,%rax,8),%rdx */
    "\x48\x89\x45\xf8\x8b\x45\xdc\x48\x8d\x14\xc5",
};

static uint64_t search_window(const uint8_t *bytes, size_t size, uint64_t address)
{
    static const uint8_t load[] = {0x48, 0x8b, 0x05};
    for (size_t i = 0; i < G_N_ELEMENTS(unwind_cache_readers); i++) {
        const char *reader = unwind_cache_readers[i];
        const uint8_t *match = memmem(bytes + LOAD_SIZE, size - LOAD_SIZE, reader, strlen(reader));
        if (!match || memcmp(match - LOAD_SIZE, load, sizeof load) != 0)
            continue;
        int32_t distance;
        memcpy(&distance, match - sizeof distance, sizeof distance);
        return address + (match - bytes) + distance;
    }
    return 0;
}

uint64_t mono_code_find_unwind_cache(ElfFile *file)
{
    const size_t overlap = 32; /* a load and the longest reader */
    AddressRange text;
    if (!elf_file_section(file, ".text", &text))
        return 0;
    for (uint64_t at = text.start; at < text.end && text.end - at > overlap; at += SEARCH_WINDOW) {
        size_t size = MIN(SEARCH_WINDOW + overlap, text.end - at);
        const uint8_t *bytes = elf_file_bytes(file, at, size);
        uint64_t variable = bytes ? search_window(bytes, size, at) : 0;
        if (variable || !bytes)
            return variable;
    }
    return 0;
}

bool mono_code_is_epilog(Memory *memory, uint64_t address, size_t size)
{
    uint8_t bytes[LONGEST_EPILOG];
    size = MIN(size, sizeof bytes);
    return memory_read(memory, address, bytes, size) && memchr(bytes, RETURN, size);
}
