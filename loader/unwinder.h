/*
 * The unwinder of bpf/unwind.h, run in user space: to finish the walks that BPF defers, which is
 * also how BPF comes by its rules, and to walk the stacks of threads that are not running.
 */
#pragma once

#include "loader/process.h"
#include "loader/programs.h"

typedef struct Unwinder Unwinder;

/* Told of compiled code in a walk's frames, whether or not it is known already. */
typedef struct {
    bool (*is_known)(uint64_t id, void *data);
    void (*announce)(Process *process, const struct name_record *record, void *data);
    void *data;
} CodeListener;

Unwinder *unwinder_new(Programs *programs, CodeListener listener);
void unwinder_free(Unwinder *unwinder);

/*
 * Goes on from the registers and frames in `start`, reading the stack from `stack`. The result
 * lives until the next call, and has no STACK_DEFERRED end.
 */
const struct stack_record *unwinder_walk(Unwinder *unwinder, Process *process,
                                         const struct stack_record *start, Memory *stack);

/* The address of the innermost ucontext that the last walk crossed, or 0. */
uint64_t unwinder_signal_context(const Unwinder *unwinder);
