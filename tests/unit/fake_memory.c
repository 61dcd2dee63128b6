#include "tests/unit/fake_memory.h"

#include <string.h>

typedef struct {
    Memory memory;
    uint64_t base;
    const uint8_t *bytes;
    size_t size;
} FakeMemory;

static bool fake_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    const FakeMemory *fake = (FakeMemory *)memory;
    uint64_t offset = address - fake->base;
    if (offset > fake->size || size > fake->size - offset)
        return false;
    memcpy(buffer, fake->bytes + offset, size);
    return true;
}

Memory *fake_memory_new(uint64_t base, const void *bytes, size_t size)
{
    FakeMemory *fake = g_new(FakeMemory, 1);
    *fake = (FakeMemory){{.read = fake_read}, base, bytes, size};
    return &fake->memory;
}
