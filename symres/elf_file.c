#include "symres/elf_file.h"

#include "symres/descriptor.h"
#include "symres/error.h"
#include "symres/file_copy.h"
#include "symres/x86/elf_machine.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_SECTION_SIZE = 256 << 20,
    MAX_SECTION_NAME = 64, /* of those that are ever asked for */
    MIN_BUILD_ID = 2,
    MAX_BUILD_ID = 64,
    MAX_EXPORT_NAME = 1024,
    HIDDEN_VERSION = 0x8000, /* in .gnu.version: not the one that dlsym gives */
};

struct ElfFile {
    int fd;
    char *path;
    FileCopy *copy;
    Elf *elf;
    uint64_t entry_point;
    const Elf64_Phdr *segments;
    size_t segment_count;

    /* Each of these is nullptr until it is first needed. */
    char *build_id;
    GHashTable *sections;    /* name -> Elf_Scn */
    GHashTable *exports;     /* name -> Elf64_Sym */
    GHashTable *relocations; /* address -> Elf64_Rela */
    ElfFrames frames;
};

static bool check_header(ElfFile *file, const char *name, GError **error)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file_copy_bytes(file->copy, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return symres_fail(error, "%s is not an ELF file", name);
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return symres_fail(error, "%s is a 32-bit program: use a 64-bit one", name);
    if (header->e_machine != ELF_MACHINE || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return symres_fail(error, "%s is not for " ELF_MACHINE_NAME, name);
    /* Only object files count their sections elsewhere; libelf would allocate for any number. */
    if (header->e_shoff && !header->e_shnum)
        return symres_fail(error, "%s has too many sections", name);
    file->entry_point = header->e_entry;
    file->segment_count = header->e_phnum;
    if (header->e_phoff % alignof(Elf64_Phdr) == 0)
        file->segments = (const Elf64_Phdr *)file_copy_bytes(
            file->copy, header->e_phoff, file->segment_count * sizeof(Elf64_Phdr));
    return file->segments || symres_fail(error, "%s is damaged or cut short", name);
}

static bool read_headers(ElfFile *file, GError **error)
{
    g_autofree char *name = g_strescape(file->path, nullptr);
    file->copy = file_copy_new(file->fd);
    if (!file->copy)
        return symres_fail(error, "cannot read %s: %s", name, g_strerror(errno));
    if (!check_header(file, name, error))
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->fd, ELF_C_READ, nullptr);
    return file->elf || symres_fail(error, "cannot read %s: %s", name, elf_errmsg(-1));
}

ElfFile *elf_file_open(int fd, const char *path, GError **error)
{
    g_autoptr(ElfFile) file = g_rc_box_new0(ElfFile);
    file->fd = fd;
    file->path = g_strdup(path);
    return read_headers(file, error) ? g_steal_pointer(&file) : nullptr;
}

ElfFile *elf_file_from_bytes(GBytes *image, const char *path, GError **error)
{
    size_t size;
    const void *bytes = g_bytes_get_data(image, &size);
    g_auto(Descriptor) fd = memfd_create("elf", MFD_CLOEXEC);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size) {
        g_set_error(error, SYMRES_ERROR, 0, "cannot copy %s: %s", path, g_strerror(errno));
        return nullptr;
    }
    return elf_file_open(g_steal_fd(&fd), path, error);
}

ElfFile *elf_file_ref(ElfFile *file)
{
    return g_rc_box_acquire(file);
}

static void clear(void *data)
{
    ElfFile *file = data;
    g_clear_pointer(&file->frames.table, file->frames.release);
    g_clear_pointer(&file->sections, g_hash_table_unref);
    g_clear_pointer(&file->exports, g_hash_table_unref);
    g_clear_pointer(&file->relocations, g_hash_table_unref);
    g_free(file->build_id);
    elf_end(file->elf);
    file_copy_free(file->copy);
    g_free(file->path);
    close(file->fd);
}

void elf_file_unref(ElfFile *file)
{
    if (file)
        g_rc_box_release_full(file, clear);
}

const char *elf_file_path(const ElfFile *file)
{
    return file->path;
}

int elf_file_fd(const ElfFile *file)
{
    return file->fd;
}

Elf *elf_file_libelf(const ElfFile *file)
{
    return file->elf;
}

static GHashTable *index_sections(ElfFile *file)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    GElf_Shdr header;
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names), &header) || header.sh_size > MAX_SECTION_SIZE ||
        header.sh_flags & SHF_COMPRESSED)
        return index;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));) {
        char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : nullptr;
        if (name && strnlen(name, MAX_SECTION_NAME) < MAX_SECTION_NAME &&
            !g_hash_table_contains(index, name))
            g_hash_table_insert(index, name, section);
    }
    return index;
}

static Elf_Scn *find_section(ElfFile *file, const char *name, GElf_Shdr *header)
{
    if (!file->sections)
        file->sections = index_sections(file);
    Elf_Scn *section = g_hash_table_lookup(file->sections, name);
    return gelf_getshdr(section, header) ? section : nullptr;
}

bool elf_file_section(ElfFile *file, const char *name, AddressRange *range)
{
    GElf_Shdr header;
    if (!find_section(file, name, &header))
        return false;
    *range = (AddressRange){header.sh_addr, header.sh_addr + header.sh_size};
    return range->end >= range->start;
}

static Elf_Data *section_data(ElfFile *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(file, name, &header);
    Elf_Data *data =
        section && header.sh_size <= MAX_SECTION_SIZE ? elf_getdata(section, nullptr) : nullptr;
    return data && data->d_buf ? data : nullptr;
}

const void *elf_file_section_data(ElfFile *file, const char *name, size_t *size)
{
    const Elf_Data *data = section_data(file, name);
    *size = data ? data->d_size : 0;
    return data ? data->d_buf : nullptr;
}

size_t elf_file_read_section(ElfFile *file, const char *name, uint64_t offset, void *buffer,
                             size_t size)
{
    GElf_Shdr header;
    if (!find_section(file, name, &header) || header.sh_size > MAX_SECTION_SIZE ||
        offset >= header.sh_size)
        return 0;
    ssize_t got = pread(file->fd, buffer, MIN(size, header.sh_size - offset),
                        (off_t)(header.sh_offset + offset));
    return MAX(got, 0);
}

char *elf_build_id_text(const void *bytes, size_t size)
{
    if (size < MIN_BUILD_ID || size > MAX_BUILD_ID)
        return nullptr;
    GString *hex = g_string_new(nullptr);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, false);
}

const char *elf_file_build_id(ElfFile *file)
{
    Elf_Data *notes = file->build_id ? nullptr : section_data(file, ".note.gnu.build-id");
    GElf_Nhdr note;
    size_t name, id;
    if (notes && gelf_getnote(notes, 0, &note, &name, &id) && note.n_type == NT_GNU_BUILD_ID)
        file->build_id = elf_build_id_text((const char *)notes->d_buf + id, note.n_descsz);
    return file->build_id;
}

bool elf_file_bias(ElfFile *file, const Mapping *mapping, uint64_t *bias)
{
    /* Neighbouring segments can share a page of the file; their permissions tell them apart. */
    const uint64_t page_mask = getpagesize() - 1;
    int best = -1;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD || mapping->offset < (segment->p_offset & ~page_mask) ||
            mapping->offset >= segment->p_offset + segment->p_filesz)
            continue;
        int likeness = 2 * (mapping->executable == !!(segment->p_flags & PF_X)) +
                       (mapping->writable == !!(segment->p_flags & PF_W));
        if (likeness > best) {
            best = likeness;
            *bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
        }
    }
    return best >= 0;
}

static bool find_offset(const ElfFile *file, uint64_t address, size_t size, uint64_t *offset)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t within = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz &&
            size <= segment->p_filesz - within) {
            *offset = segment->p_offset + within;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(ElfFile *file, uint64_t address, uint64_t *offset)
{
    return find_offset(file, address, 1, offset);
}

const uint8_t *elf_file_bytes(ElfFile *file, uint64_t address, size_t size)
{
    uint64_t offset;
    return find_offset(file, address, size, &offset) ? file_copy_bytes(file->copy, offset, size)
                                                     : nullptr;
}

static GHashTable *index_relocations(ElfFile *file)
{
    GHashTable *index = g_hash_table_new(nullptr, nullptr);
    size_t size;
    const Elf64_Rela *relocations = elf_file_section_data(file, ".rela.dyn", &size);
    for (size_t i = 0; i < size / sizeof *relocations; i++)
        if (ELF64_R_TYPE(relocations[i].r_info) == ELF_RELOCATION_RELATIVE ||
            ELF64_R_TYPE(relocations[i].r_info) == ELF_RELOCATION_GOT)
            g_hash_table_insert(index, GSIZE_TO_POINTER(relocations[i].r_offset),
                                (void *)&relocations[i]);
    return index;
}

/* 0 for a symbol of another file, and for one that a resolver picks at run time. */
static uint64_t relocated_value(ElfFile *file, const Elf64_Rela *relocation)
{
    if (ELF64_R_TYPE(relocation->r_info) == ELF_RELOCATION_RELATIVE)
        return relocation->r_addend;
    ElfSymbols symbols = elf_file_symbols(file, ".dynsym");
    size_t index = ELF64_R_SYM(relocation->r_info);
    const Elf64_Sym *symbol = index < symbols.count ? &symbols.entries[index] : nullptr;
    return symbol && symbol->st_shndx != SHN_UNDEF &&
                   ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC
               ? symbol->st_value
               : 0;
}

bool elf_file_pointer(ElfFile *file, uint64_t address, uint64_t *value)
{
    const uint8_t *stored = elf_file_bytes(file, address, sizeof *value);
    if (!stored)
        return false;
    memcpy(value, stored, sizeof *value);
    if (*value)
        return true; /* GNU ld stores the addend in place too; lld and gold leave zero */
    if (!file->relocations)
        file->relocations = index_relocations(file);
    const Elf64_Rela *relocation =
        g_hash_table_lookup(file->relocations, GSIZE_TO_POINTER(address));
    if (relocation)
        *value = relocated_value(file, relocation);
    return true;
}

ElfSymbols elf_file_symbols(ElfFile *file, const char *section)
{
    ElfSymbols symbols;
    size_t size;
    symbols.entries = elf_file_section_data(file, section, &size);
    symbols.names = elf_file_section_data(
        file, g_str_equal(section, ".dynsym") ? ".dynstr" : ".strtab", &symbols.names_size);
    bool terminated = symbols.names_size && !symbols.names[symbols.names_size - 1];
    symbols.count = terminated ? size / sizeof *symbols.entries : 0;
    return symbols;
}

const char *elf_symbols_name(const ElfSymbols *symbols, size_t index)
{
    size_t offset = index < symbols->count ? symbols->entries[index].st_name : 0;
    return offset && offset < symbols->names_size ? symbols->names + offset : nullptr;
}

static GHashTable *index_exports(ElfFile *file)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    ElfSymbols symbols = elf_file_symbols(file, ".dynsym");
    size_t size;
    const Elf64_Versym *versions = elf_file_section_data(file, ".gnu.version", &size);
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbols_name(&symbols, i);
        bool hidden = i < size / sizeof *versions && versions[i] & HIDDEN_VERSION;
        if (name && symbols.entries[i].st_shndx != SHN_UNDEF && !hidden &&
            strnlen(name, MAX_EXPORT_NAME) < MAX_EXPORT_NAME)
            g_hash_table_insert(index, (char *)name, (void *)&symbols.entries[i]);
    }
    return index;
}

bool elf_file_export(ElfFile *file, const char *name, AddressRange *range)
{
    if (!file->exports)
        file->exports = index_exports(file);
    const Elf64_Sym *symbol = g_hash_table_lookup(file->exports, name);
    if (symbol)
        *range = (AddressRange){symbol->st_value, symbol->st_value + symbol->st_size};
    return symbol != nullptr;
}

void elf_file_export_symtab(ElfFile *file)
{
    if (!file->exports)
        file->exports = index_exports(file);
    ElfSymbols symbols = elf_file_symbols(file, ".symtab");
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.entries[i];
        const char *name = elf_symbols_name(&symbols, i);
        if (ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL && symbol->st_shndx != SHN_UNDEF && name &&
            strnlen(name, MAX_EXPORT_NAME) < MAX_EXPORT_NAME)
            g_hash_table_insert(file->exports, (char *)name, (void *)symbol);
    }
}

uint64_t elf_file_entry_point(const ElfFile *file)
{
    return file->entry_point;
}

uint64_t elf_file_segment(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type && file->segments[i].p_filesz)
            return file->segments[i].p_vaddr;
    return 0;
}

ElfFrames *elf_file_frames(ElfFile *file)
{
    return &file->frames;
}
