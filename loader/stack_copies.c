#include "loader/stack_copies.h"

#include <string.h>

struct StackCopies {
    Memory memory;
    const struct stack_record *record;
    GPtrArray *windows; /* the last stack_window_record of each place in each slot of `walks` */
};

static void **window_place(const StackCopies *copies, uint32_t slot, uint64_t address)
{
    return &copies->windows->pdata[(size_t)slot * STACK_COPY_WINDOWS + stack_window_index(address)];
}

/* The unwinder reads whole windows. */
static bool read_window(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    const StackCopies *copies = (StackCopies *)memory;
    const struct stack_window_record *window = *window_place(copies, copies->record->slot, address);
    unsigned index = stack_window_index(address);
    if (!(copies->record->copied[index / 64] >> index % 64 & 1) || !window ||
        window->address != address || size != sizeof window->words)
        return false;
    memcpy(buffer, window->words, size);
    return true;
}

StackCopies *stack_copies_new(unsigned walk_slots)
{
    StackCopies *copies = g_new(StackCopies, 1);
    *copies = (StackCopies){{.read = read_window}, nullptr, g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_set_size(copies->windows, walk_slots * STACK_COPY_WINDOWS);
    return copies;
}

void stack_copies_free(StackCopies *copies)
{
    g_ptr_array_unref(copies->windows);
    g_free(copies);
}

void stack_copies_add(StackCopies *copies, const struct stack_window_record *window)
{
    void **place = window_place(copies, window->slot, window->address);
    if (!*place)
        *place = g_malloc(sizeof *window);
    memcpy(*place, window, sizeof *window);
}

Memory *stack_copies_memory(StackCopies *copies, const struct stack_record *record)
{
    copies->record = record;
    return &copies->memory;
}
