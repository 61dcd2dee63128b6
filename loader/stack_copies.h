/* The memory of deferred stacks, put together from the windows that BPF has sent. */
#pragma once

#include "bpf/shared.h"
#include "symres/memory.h"

typedef struct StackCopies StackCopies;

StackCopies *stack_copies_new(unsigned walk_slots);
void stack_copies_free(StackCopies *copies);

void stack_copies_add(StackCopies *copies, const struct stack_window_record *window);

/* The stack of `record`, which must be the last that was read from the ring. Borrowed. */
Memory *stack_copies_memory(StackCopies *copies, const struct stack_record *record);
