/*
 * The low three bits of a descriptor give its form, and the rest is a run, a bitmap, or the index
 * in complex_descriptors of a longer bitmap that follows its own length. Mono's
 * sgen-descriptor.h defines them.
 */
#include "symres/mono/heap/descriptor.h"

#include "symres/mono/heap/array_list.h"

enum {
    FORM_BITS = 3,
    FORM_MASK = 7,
    FORM_RUN = 1,
    FORM_BITMAP = 2,
    FORM_SMALL_PLAIN = 3,
    FORM_COMPLEX = 4,
    FORM_VECTOR = 5,
    FORM_COMPLEX_ARRAY = 6,
    FORM_PLAIN = 7,
    STRING_DESCRIPTOR = FORM_PLAIN | 1 << FORM_BITS,

    RUN_START_SHIFT = 16,
    RUN_LENGTH_SHIFT = 24,

    VECTOR_SIZE_MASK = 0x3ff,
    VECTOR_FORM_SHIFT = 14,
    VECTOR_FORM_MASK = 3,
    VECTOR_BITMAP_SHIFT = 16,
    VECTOR_PLAIN = 0,
    VECTOR_REFERENCES = 1,
    VECTOR_RUN = 2,
    VECTOR_BITMAP = 3,

    WORD_BITS = 64,
    /* Enough for the largest chunk of thread statics, 16 MB. An object is at most 1 MB. */
    BITMAP_WORD_LIMIT = 1 << 15,
};

static unsigned vector_form(uint64_t descriptor)
{
    return descriptor >> VECTOR_FORM_SHIFT & VECTOR_FORM_MASK;
}

bool descriptor_is_string(uint64_t descriptor)
{
    return descriptor == STRING_DESCRIPTOR;
}

uint32_t descriptor_element_size(uint64_t descriptor)
{
    return (descriptor & FORM_MASK) == FORM_VECTOR ? descriptor >> FORM_BITS & VECTOR_SIZE_MASK : 0;
}

bool descriptor_needs_contents(uint64_t descriptor)
{
    unsigned form = descriptor & FORM_MASK;
    if (form == FORM_VECTOR && vector_form(descriptor) == VECTOR_PLAIN)
        return descriptor_element_size(descriptor) == EPHEMERON_SIZE;
    return form != FORM_SMALL_PLAIN && form != FORM_PLAIN;
}

static GArray *from_run(uint32_t start, uint32_t length)
{
    GArray *indexes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = start; index < start + length; index++)
        g_array_append_val(indexes, index);
    return indexes;
}

static GArray *from_bits(const uint64_t *words, size_t count, uint32_t first_index)
{
    GArray *indexes = from_run(0, 0);
    for (size_t i = 0; i < count; i++)
        for (uint64_t bits = words[i]; bits; bits &= bits - 1) {
            uint32_t index = first_index + i * WORD_BITS + __builtin_ctzll(bits);
            g_array_append_val(indexes, index);
        }
    return indexes;
}

static GArray *from_word(uint64_t bits, uint32_t first_index)
{
    return from_bits(&bits, 1, first_index);
}

static GArray *from_memory(Memory *memory, uint64_t address, uint64_t count)
{
    if (!count || count > BITMAP_WORD_LIMIT)
        return nullptr;
    g_autofree uint64_t *words = g_new(uint64_t, count);
    return memory_read(memory, address, words, count * WORD) ? from_bits(words, count, 0) : nullptr;
}

static GArray *from_complex(const HeapTarget *target, Memory *memory, uint64_t descriptor)
{
    uint64_t slot =
        array_list_slot(memory, target->globals.complex_descriptors, descriptor >> FORM_BITS);
    return from_memory(memory, slot + WORD, memory_read_u64(memory, slot) - 1);
}

static GArray *from_packed_run(uint64_t descriptor)
{
    return from_run((uint8_t)(descriptor >> RUN_START_SHIFT),
                    (uint8_t)(descriptor >> RUN_LENGTH_SHIFT));
}

static GArray *from_vector(uint64_t descriptor)
{
    switch (vector_form(descriptor)) {
    case VECTOR_REFERENCES:
        return from_run(0, descriptor_element_size(descriptor) / WORD);
    case VECTOR_RUN:
        return from_packed_run(descriptor);
    case VECTOR_BITMAP:
        return from_word(descriptor >> VECTOR_BITMAP_SHIFT, 0);
    default:
        return from_run(0, 0);
    }
}

GArray *descriptor_references(const HeapTarget *target, Memory *memory, uint64_t descriptor)
{
    switch (descriptor & FORM_MASK) {
    case FORM_RUN:
        return from_packed_run(descriptor);
    case FORM_BITMAP:
        return from_word(descriptor >> FORM_BITS, OBJECT_HEADER / WORD);
    case FORM_VECTOR:
        return from_vector(descriptor);
    case FORM_COMPLEX:
    case FORM_COMPLEX_ARRAY:
        return from_complex(target, memory, descriptor);
    case FORM_SMALL_PLAIN:
    case FORM_PLAIN:
        return from_run(0, 0);
    default:
        return nullptr;
    }
}

RootScan root_descriptor_scan(uint64_t descriptor)
{
    return descriptor & FORM_MASK;
}

GArray *root_descriptor_references(const HeapTarget *target, Memory *memory, uint64_t descriptor)
{
    return root_descriptor_scan(descriptor) == ROOT_SCAN_BITMAP
               ? from_word(descriptor >> FORM_BITS, 0)
               : from_complex(target, memory, descriptor);
}

uint64_t root_descriptor_marker(const HeapTarget *target, Memory *memory, uint64_t descriptor)
{
    return memory_read_u64(memory, target->globals.root_markers + (descriptor >> FORM_BITS) * WORD);
}

GArray *bit_set_members(Memory *memory, uint64_t address)
{
    return from_memory(memory, address + BIT_SET_WORDS,
                       memory_read_u64(memory, address) / WORD_BITS);
}
