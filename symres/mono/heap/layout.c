#include "symres/mono/heap/layout.h"

static const HeapLayout layouts[] = {
    {6, 12, .vtable_flags = 47, .vtable_slots = 72, .thread_critical = 1200,
     .jit_data_interpreter = 2144},
    {6, 0, .vtable_flags = 47, .vtable_slots = 72, .thread_critical = 1200},
    {5, 0, .vtable_flags = 46, .vtable_slots = 64, .thread_critical = 1192},
};

const HeapLayout *heap_layout_for(const MonoBinary *binary)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (mono_binary_at_least(binary, layouts[i].major, layouts[i].minor))
            return &layouts[i];
    return nullptr;
}
