/* SgenArrayList, the growable array of words in which SGen keeps blocks, handles and bitmaps. */
#pragma once

#include "symres/memory.h"

/* Whether the counts and buckets at `list` agree with each other. */
bool array_list_is_sound(Memory *memory, uint64_t list);

/* The address of a slot. The slots of one allocation are adjacent. */
uint64_t array_list_slot(Memory *memory, uint64_t list, uint32_t index);

/* Every slot in use, as uint64_t; nullptr if some cannot be read. */
GArray *array_list_read(Memory *memory, uint64_t list);
