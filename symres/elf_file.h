/*
 * An executable or shared library. Addresses are the file's own virtual addresses: add the load
 * bias for a process's. Each table is read when first needed. What has been read is a private
 * copy, so a file that is truncated or rewritten under us can only make later calls fail.
 */
#pragma once

#include "bpf/shared.h"
#include "symres/maps.h"

#include <elf.h>

typedef struct ElfFile ElfFile;

typedef struct {
    uint64_t start, end;
} AddressRange;

static inline bool address_range_holds(AddressRange range, uint64_t address)
{
    return range.start <= address && address < range.end;
}

static inline bool address_ranges_start_at(const GArray *ranges, uint64_t address)
{
    for (guint i = 0; i < ranges->len; i++)
        if (g_array_index(ranges, AddressRange, i).start == address)
            return true;
    return false;
}

/* Takes `fd`, also on failure. Refuses all but 64-bit files of this architecture. */
ElfFile *elf_file_open(int fd, const char *path, GError **error);
ElfFile *elf_file_from_bytes(GBytes *image, const char *path, GError **error); /* the vDSO */
ElfFile *elf_file_ref(ElfFile *file);
void elf_file_unref(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_unref)

const char *elf_file_path(const ElfFile *file);
int elf_file_fd(const ElfFile *file);
const char *elf_file_build_id(ElfFile *file); /* in hex, or nullptr */

/* A build id's bytes in hex, or nullptr if they are too few or too many to be one. */
char *elf_build_id_text(const void *bytes, size_t size);

/* What a process adds to the file's addresses, given one of its mappings of it. */
bool elf_file_bias(ElfFile *file, const Mapping *mapping, uint64_t *bias);
bool elf_file_offset(ElfFile *file, uint64_t address, uint64_t *offset);
bool elf_file_section(ElfFile *file, const char *name, AddressRange *range);
uint64_t elf_file_segment(const ElfFile *file, uint32_t type); /* its address, or 0 */
uint64_t elf_file_entry_point(const ElfFile *file);

/* The bytes at `address`, valid while the file is open; nullptr unless all are in the file. */
const uint8_t *elf_file_bytes(ElfFile *file, uint64_t address, size_t size);

/* The pointer stored at `address`, after any relocation that leads into this file. */
bool elf_file_pointer(ElfFile *file, uint64_t address, uint64_t *value);

/* For what this header does not offer. libelf reads with pread and never maps the file. */
struct Elf *elf_file_libelf(const ElfFile *file);

/* A section's contents, valid while the file is open; nullptr if absent or past the size limit. */
const void *elf_file_section_data(ElfFile *file, const char *name, size_t *size);

/* Reads a part of a section, and keeps no copy. Gives how many bytes there were. */
size_t elf_file_read_section(ElfFile *file, const char *name, uint64_t offset, void *buffer,
                             size_t size);

typedef struct {
    const Elf64_Sym *entries;
    size_t count;
    const char *names;
    size_t names_size;
} ElfSymbols;

/* The section ".dynsym" or ".symtab"; empty if it is absent or damaged. */
ElfSymbols elf_file_symbols(ElfFile *file, const char *section);
const char *elf_symbols_name(const ElfSymbols *symbols, size_t index); /* nullptr if it has none */

/* A symbol that the file defines in its dynamic symbol table. */
bool elf_file_export(ElfFile *file, const char *name, AddressRange *range);

/* From now on, counts the global symbols in .symtab as exports too. */
void elf_file_export_symtab(ElfFile *file);

/* Where eh_frame.c keeps what it has read, for as long as the file is open. */
typedef struct {
    void *table;
    GDestroyNotify release;
} ElfFrames;

ElfFrames *elf_file_frames(ElfFile *file);
