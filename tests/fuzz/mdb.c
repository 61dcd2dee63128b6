#include "tests/fuzz/source_lines_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        MVID_OFFSET = 16
    }; /* the file's own MVID always matches */
    if (size >= MVID_OFFSET + GUID_SIZE)
        query_source_lines(mdb_open(data + MVID_OFFSET, &(Extent){.bytes = data, .size = size}));
    return 0;
}
