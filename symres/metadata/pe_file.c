/*
 * Layouts are those of ECMA-335 II.25, and of the PE/COFF specification for the debug directory.
 * Mono keeps the file as it is on disk, so an RVA is translated through the section table.
 */
#include "symres/metadata/pe_file.h"

#include "symres/error.h"
#include "symres/metadata/schema.h"

enum {
    DOS_MAGIC = 0x5a4d, /* "MZ" */
    DOS_PE_OFFSET = 0x3c,
    PE_MAGIC = 0x4550, /* "PE\0\0" */
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_HEADER = 24,
    PE32_PLUS_MAGIC = 0x20b,
    PE32_DIRECTORIES = 96, /* from the start of the optional header */
    PE32_PLUS_DIRECTORIES = 112,
    DIRECTORY_DEBUG = 6,
    DIRECTORY_CLI = 14,
    DIRECTORY_COUNT = 16,
    CLI_METADATA = 8,
    DEBUG_ENTRY_LIMIT = 64, /* compilers write up to four */
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    CODEVIEW_MAGIC = 0x53445352, /* "RSDS" */
};

typedef struct {
    uint32_t rva, size;
} Directory;

typedef struct {
    char name[8];
    uint32_t virtual_size, rva, size, offset, unused[4];
} Section;

typedef struct {
    uint32_t flags, stamp;
    uint16_t major, minor;
    uint32_t type, size, rva, offset;
} DebugEntry;

typedef struct {
    const Extent *file;
    const Section *sections;
    size_t count;
} Layout;

/* From `rva` to the end of the file; empty if no section holds it. */
static Extent locate(const Layout *layout, uint32_t rva)
{
    for (size_t i = 0; rva && i < layout->count; i++) {
        const Section *section = &layout->sections[i];
        if (rva >= section->rva && rva - section->rva < section->size) {
            uint64_t offset = (uint64_t)section->offset + (rva - section->rva);
            return extent_part(layout->file, offset, layout->file->size - offset);
        }
    }
    return (Extent){};
}

static void read_debug_directory(const Layout *layout, Directory directory, PeFile *pe)
{
    Extent entries = locate(layout, directory.rva);
    size_t count = MIN(directory.size / sizeof(DebugEntry), DEBUG_ENTRY_LIMIT);
    DebugEntry entry;
    for (size_t i = 0; i < count && extent_read(&entries, i * sizeof entry, &entry, sizeof entry);
         i++) {
        Extent data = extent_part(layout->file, entry.offset, entry.size);
        if (entry.type == DEBUG_EMBEDDED_PDB)
            pe->embedded_pdb = data;
        if (entry.type == DEBUG_CODEVIEW && extent_integer(&data, 0, 4) == CODEVIEW_MAGIC) {
            pe->has_pdb_id = extent_read(&data, 4, pe->pdb_id, GUID_SIZE);
            memcpy(pe->pdb_id + GUID_SIZE, &entry.stamp, sizeof entry.stamp);
        }
    }
}

bool pe_file_parse(const Extent *file, PeFile *pe, GError **error)
{
    uint64_t header = extent_integer(file, DOS_PE_OFFSET, 4);
    if (extent_integer(file, 0, 2) != DOS_MAGIC || extent_integer(file, header, 4) != PE_MAGIC)
        return symres_fail(error, "not an assembly: it has no PE header");

    uint64_t at = header + PE_OPTIONAL_HEADER;
    at += extent_integer(file, at, 2) == PE32_PLUS_MAGIC ? PE32_PLUS_DIRECTORIES : PE32_DIRECTORIES;
    Directory directories[DIRECTORY_COUNT];
    size_t count = extent_integer(file, header + PE_SECTION_COUNT, 2);
    g_autofree Section *sections = g_new(Section, count);
    if (!extent_read(file, at, directories, sizeof directories) ||
        !extent_read(file, at + sizeof directories, sections, count * sizeof *sections))
        return symres_fail(error, "damaged assembly: its PE header is cut short");

    Layout layout = {file, sections, count};
    Extent cli = locate(&layout, directories[DIRECTORY_CLI].rva);
    /* Like Mono, let streams lie past the size that the CLI header declares. */
    *pe = (PeFile){.metadata = locate(&layout, extent_integer(&cli, CLI_METADATA, 4))};
    if (!pe->metadata.size)
        return symres_fail(error, "not an assembly: the PE file has no CLI metadata");
    read_debug_directory(&layout, directories[DIRECTORY_DEBUG], pe);
    return true;
}
