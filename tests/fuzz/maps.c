#include "symres/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Maps) maps = maps_parse((const char *)data, size);
    maps_strip_root(maps, "/usr");
    for (size_t i = 0; i < maps_count(maps); i++) {
        const Mapping *mapping = maps_at(maps, i);
        g_assert(maps_find(maps, mapping->start) == mapping);
        g_assert(maps_find(maps, mapping->end - 1) == mapping);
        g_assert(strlen(mapping->path) < size);
    }
    return 0;
}
