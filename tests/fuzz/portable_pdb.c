#include "symres/metadata/pe_file.h"
#include "tests/fuzz/source_lines_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Extent file = {.bytes = data, .size = size};
    g_autoptr(Tables) tables = tables_read(&file, nullptr);
    Cursor own_id = tables ? tables_pdb_stream(tables) : CURSOR_FAILED;
    query_source_lines(portable_pdb_open(cursor_take(&own_id, PDB_ID_SIZE), &file));
    return 0;
}
