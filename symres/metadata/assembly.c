#include "symres/metadata/assembly.h"

#include "symres/error.h"
#include "symres/metadata/method_name.h"
#include "symres/metadata/pe_file.h"

struct Assembly {
    Tables *tables;
    const char *name;
    char *mvid;
    GBytes *embedded_pdb;
    uint8_t pdb_id[PDB_ID_SIZE];
    bool has_pdb_id;
};

/* The first three fields of a GUID are stored little-endian. */
static char *spell_guid(const uint8_t *b)
{
    return g_strdup_printf("%02X%02X%02X%02X-%02X%02X-%02X%02X-%02X%02X-%02X%02X%02X%02X%02X%02X",
                           b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6], b[8], b[9], b[10], b[11],
                           b[12], b[13], b[14], b[15]);
}

static bool identify(Assembly *assembly, GError **error)
{
    const Tables *tables = assembly->tables;
    assembly->name = tables_string(tables, TOKEN(TABLE_ASSEMBLY, 1), ASSEMBLY_NAME);
    if (!assembly->name) /* a .netmodule */
        assembly->name = tables_string(tables, TOKEN(TABLE_MODULE, 1), MODULE_NAME);
    const uint8_t *mvid = tables_mvid(tables);
    if (!assembly->name || !mvid)
        return symres_fail(error, "damaged metadata: the module has no name or no MVID");
    assembly->mvid = spell_guid(mvid);
    return true;
}

static Assembly *read_extent(const Extent *file, GError **error)
{
    PeFile pe;
    if (!pe_file_parse(file, &pe, error))
        return nullptr;
    g_autoptr(Assembly) assembly = g_new0(Assembly, 1);
    assembly->tables = tables_read(&pe.metadata, error);
    if (!assembly->tables || !identify(assembly, error))
        return nullptr;
    assembly->embedded_pdb = extent_copy(&pe.embedded_pdb);
    assembly->has_pdb_id = pe.has_pdb_id;
    memcpy(assembly->pdb_id, pe.pdb_id, PDB_ID_SIZE);
    return g_steal_pointer(&assembly);
}

Assembly *assembly_read(Memory *memory, uint64_t address, uint64_t size, GError **error)
{
    return read_extent(&(Extent){.memory = memory, .start = address, .size = size}, error);
}

Assembly *assembly_read_file(int fd, GError **error)
{
    Extent file = extent_of_file(fd);
    return read_extent(&file, error);
}

void assembly_free(Assembly *assembly)
{
    if (!assembly)
        return;
    tables_free(assembly->tables);
    g_bytes_unref(assembly->embedded_pdb);
    g_free(assembly->mvid);
    g_free(assembly);
}

const char *assembly_name(const Assembly *assembly)
{
    return assembly->name;
}

const char *assembly_mvid(const Assembly *assembly)
{
    return assembly->mvid;
}

uint32_t assembly_method_count(const Assembly *assembly)
{
    return tables_row_count(assembly->tables, TABLE_METHOD_DEF);
}

char *assembly_method_name(Assembly *assembly, uint32_t token)
{
    g_autoptr(MethodName) name = method_name_read(assembly->tables, token, nullptr);
    return name ? method_name_spell(name) : nullptr;
}

bool assembly_method_has_body(const Assembly *assembly, uint32_t token)
{
    return tables_cell(assembly->tables, token, METHOD_DEF_RVA) != 0;
}

Tables *assembly_tables(const Assembly *assembly)
{
    return assembly->tables;
}

const uint8_t *assembly_pdb_id(const Assembly *assembly)
{
    return assembly->has_pdb_id ? assembly->pdb_id : nullptr;
}

GBytes *assembly_embedded_pdb(const Assembly *assembly)
{
    return assembly->embedded_pdb;
}
