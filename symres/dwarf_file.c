#include "symres/dwarf_file.h"

#include <gelf.h>
#include <unistd.h>

enum {
    MAX_DWARF_SIZE = 512 << 20
};

/* libdw reads and inflates every section that it knows, so it is shown only these. */
static const char *const NEEDED_SECTIONS[] = {
    ".debug_info", ".debug_abbrev",   ".debug_str",    ".debug_str_offsets", ".debug_addr",
    ".debug_line", ".debug_line_str", ".debug_ranges", ".debug_rnglists",    nullptr,
};

static const char *const STRING_SECTIONS[] = {".debug_info", ".debug_str", ".debug_line_str",
                                              nullptr};

static uint64_t loaded_size(int fd, const GElf_Shdr *header)
{
    /* gelf_getchdr would read the whole section to get at its first bytes. */
    Elf64_Chdr compression;
    if (header->sh_flags & SHF_COMPRESSED &&
        pread(fd, &compression, sizeof compression, header->sh_offset) == sizeof compression)
        return MAX(compression.ch_size, header->sh_size);
    return header->sh_size;
}

/*
 * Hiding .gnu_debugaltlink also keeps libdw from opening the path in it, which the target chose.
 * False if what is left is too large.
 */
static bool hide_needless_sections(Elf *elf, int fd)
{
    size_t names;
    uint64_t total = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return false;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && g_strv_contains(NEEDED_SECTIONS, name)) {
            total += MIN(loaded_size(fd, &header), MAX_DWARF_SIZE);
        } else if (elf_ndxscn(section) != names) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return total < MAX_DWARF_SIZE;
}

/* libdw 0.188 reads past a string that its section cuts short. The bytes are our own copy. */
static void terminate_strings(Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : nullptr;
        Elf_Data *data = name && g_strv_contains(STRING_SECTIONS, name)
                             ? elf_getdata(section, nullptr)
                             : nullptr;
        if (data && data->d_buf && data->d_size)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
}

bool dwarf_file_open(DwarfFile *opened, ElfFile *file)
{
    opened->file = elf_file_ref(file);
    opened->elf = elf_begin(elf_file_fd(file), ELF_C_READ, nullptr);
    if (opened->elf && hide_needless_sections(opened->elf, elf_file_fd(file)))
        opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, nullptr);
    if (opened->dwarf)
        terminate_strings(opened->elf);
    return opened->dwarf != nullptr;
}

void dwarf_file_close(DwarfFile *opened)
{
    dwarf_end(opened->dwarf);
    elf_end(opened->elf);
    elf_file_unref(opened->file);
}
