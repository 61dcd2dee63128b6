/* What the fuzz targets of all symbol formats ask of a file once it is open. */
#pragma once

#include "symres/metadata/source_lines.h"

static inline void query_source_lines(SymbolFile *symbols)
{
    g_autoptr(SourceLines) lines = source_lines_new(symbols);
    for (uint32_t row = 0; lines && row < 48; row++) {
        const char *file;
        uint32_t line;
        if (source_lines_find(lines, TOKEN(TABLE_METHOD_DEF, row), row, &file, &line))
            g_assert(line && strlen(file) <= DOCUMENT_PATH_LIMIT);
        source_lines_first(lines, TOKEN(TABLE_METHOD_DEF, row), &file, &line);
    }
}
