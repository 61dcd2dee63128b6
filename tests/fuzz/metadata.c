#include "symres/metadata/assembly.h"
#include "tests/fuzz/source_lines_queries.h"
#include "tests/unit/fake_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        BASE = 0x10000,
        ROWS = 64
    };
    g_autoptr(Memory) memory = fake_memory_new(BASE, data, size);
    g_autoptr(Assembly) assembly = assembly_read(memory, BASE, size, nullptr);
    if (!assembly)
        return 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        g_free(assembly_method_name(assembly, TOKEN(TABLE_METHOD_DEF, row)));
        g_free(assembly_method_name(assembly, TOKEN(TABLE_MEMBER_REF, row)));
        g_free(assembly_method_name(assembly, TOKEN(TABLE_METHOD_SPEC, row)));
    }
    query_source_lines(portable_pdb_open_embedded(assembly));
    return 0;
}
