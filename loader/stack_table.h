/* Turns the stacks and code that BPF announces into named stacks of the Profile. */
#pragma once

#include "loader/process.h"
#include "loader/programs.h"

typedef struct StackTable StackTable;

StackTable *stack_table_new(Journal *journal, Programs *programs);
void stack_table_free(StackTable *table);

/* Takes in a RECORD_STACK, RECORD_STACK_WINDOW or RECORD_CODE. */
void stack_table_add(StackTable *table, Process *process, const struct record_header *record);

/*
 * The stack for a key from capture_stack; 0 for 0. A key stays good as long as it is looked up in
 * every generation of the journal.
 */
StackId stack_table_find(StackTable *table, uint64_t key);

/* False for a key that has been let lapse. */
bool stack_table_has(const StackTable *table, uint64_t key);

/* The code for an id from capture_code, or nullptr. */
const CompiledCode *stack_table_find_code(StackTable *table, uint64_t id);

/* The stack in which `caller` calls `symbol`. */
StackId stack_table_push(StackTable *table, StackId caller, const Symbol *symbol);

/*
 * Unwinds and names a stack here and now, from all of a thread's registers. `stack` is where to
 * read it: a copy, or the live process. `signal_context`, unless nullptr, gets the address of the
 * innermost ucontext on it, or 0.
 */
StackId stack_table_walk(StackTable *table, Process *process, const __u64 registers[CPU_REGISTERS],
                         Memory *stack, uint64_t *signal_context);

/* A key of its own for a stack of the current Profile, which can be kept as any key can. */
uint64_t stack_table_keep(StackTable *table, StackId stack);

/* Drops the names that are kept by address, since other code has come to lie there. */
void stack_table_forget_frames(StackTable *table);

/* How many things it holds, and starting afresh once the journal has. */
size_t stack_table_size(const StackTable *table);
void stack_table_renew(StackTable *table);

/* Once no record that was under way at the renewal can still be in the ring. */
void stack_table_drop_previous_code(StackTable *table);
