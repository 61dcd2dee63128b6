#include "symres/path_key.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree uint16_t *units = g_memdup2(data, size);
    g_autofree char *text = g_strndup((const char *)data, size);
    path_likeness(units, size / sizeof *units);
    for (PathSeparator separator = 0; separator <= PATH_SEPARATOR_EITHER; separator++) {
        path_key(units, size / sizeof *units, separator);
        path_key_of_text(size ? text : "", separator);
    }
    return 0;
}
