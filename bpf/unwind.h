/* Walks a stack of JIT, AOT, trampoline, native and signal frames, with no frame pointers. */
#pragma once

#include "bpf/mono_names.h"
#include "bpf/unwind_x86_64.h"

/* Sets `word` to the one at `address` on the stack. */
WALK_HELPER bool stack_read(struct walk *walk, __u64 address)
{
    __u64 window = address & ~(__u64)(STACK_WINDOW - 1);
    if (window != walk->window_address || !window) {
        walk->window_address = 0;
        if (!host_read_window(walk, window))
            return false;
        walk->window_address = window;
    }
    walk->word = walk->window[address % STACK_WINDOW / sizeof(__u64)];
    return address % sizeof(__u64) == 0;
}

/*
 * Looks up the rule and the code id of `pc`. Gives STACK_WHOLE, or why there is none. It is inlined
 * because Linux 6.1 allows eight nested calls, and a program that calls capture_stack uses all.
 */
WALK_HELPER int unwind_look_up(struct walk *walk)
{
    walk->code = walk->found.words[0] = walk->found.words[1] = 0;
    walk->found.retirements = walk->stack.retirements;
    bool mapped = host_find_rule(walk);
    if (mapped && walk->found.rule.kind != UNWIND_COMPILED)
        return STACK_WHOLE;
    /* BPF cannot read a page that is swapped out or marked for NUMA balancing. User space can. */
    walk->read_failed = false;
    if (!walk->has_runtime || !jit_find(walk))
        return mapped && !walk->read_failed ? STACK_UNKNOWN_CODE : STACK_DEFERRED;
    if (!jit_find_rule(walk))
        return STACK_DEFERRED;
    return name_code(walk) ? STACK_WHOLE : STACK_BUFFER_FULL;
}

WALK_HELPER __u64 cache_check(const struct walk *walk, __u64 key)
{
    return key ^ hash_mix(walk->found.words[0], walk->code) ^ walk->found.words[1];
}

/* The same through the cache, which serves nearly every frame but the innermost. */
WALK_HELPER int unwind_find_rule(struct walk *walk)
{
    __u64 key = hash_mix(walk->salt, walk->pc);
    struct rule_cache_entry *entry = host_cache_entry(walk, key % RULE_CACHE_SLOTS);
    if (!entry)
        return STACK_UNREADABLE;
    walk->code = entry->code;
    walk->found = entry->found;
    if (entry->check == cache_check(walk, key) &&
        (!walk->found.mortal ||
         (walk->runtime.retirements_seen && walk->found.retirements == walk->stack.retirements)))
        return STACK_WHOLE;

    int end = unwind_look_up(walk);
    if (end == STACK_WHOLE) {
        entry->code = walk->code;
        entry->found = walk->found;
        entry->check = cache_check(walk, key);
    }
    return end;
}

/* Sets `word` to a register's value in the current frame. */
WALK_FUNCTION int unwind_read_register(struct walk *walk, __u64 reg)
{
    if (!walk || reg >= CPU_REGISTERS)
        return false;
    struct unwind_registers *registers = &walk->stack.registers;
    walk->word = registers->values[reg];
    if (reg != REG_FP && reg != REG_EXTRA)
        return registers->interrupted;
    __u64 saved_at = reg == REG_FP ? registers->fp_at : registers->extra_at;
    return !saved_at || stack_read(walk, saved_at);
}

static long unwind_restore_register(__u32 reg, struct walk **context)
{
    struct walk *walk = *context;
    struct unwind_registers *registers = &walk->stack.registers;
    /* `fp_at` holds the ucontext's address meanwhile. */
    if (reg >= CPU_REGISTERS || !stack_read(walk, registers->fp_at + ucontext_offset(reg)))
        return REPEAT_DONE;
    registers->values[reg] = walk->word;
    registers->interrupted = reg == CPU_REGISTERS - 1;
    return REPEAT_AGAIN;
}

/* Moves to the frame that a signal interrupted. */
WALK_FUNCTION int unwind_signal_frame(struct walk *walk)
{
    if (!walk)
        return false;
    struct unwind_registers *registers = &walk->stack.registers;
    registers->fp_at = registers->values[REG_SP];
    registers->interrupted = false;
    REPEAT(CPU_REGISTERS, unwind_restore_register, walk);
    registers->fp_at = registers->extra_at = 0;
    return registers->interrupted;
}

/* Where a rule's `saved_fp` or `saved_extra` points. It has no branch, for the verifier's sake. */
WALK_HELPER __u64 unwind_saved_at(const struct walk *walk, __u64 cfa, __s16 saved)
{
    __u64 from_sp = (saved & UNWIND_SAVED_FROM_SP) / UNWIND_SAVED_FROM_SP;
    return cfa - from_sp * (cfa - walk->stack.registers.values[REG_SP]) +
           (saved & ~UNWIND_SAVED_FROM_SP);
}

/* Moves to the caller by `found.rule`. */
WALK_HELPER bool unwind_call_frame(struct walk *walk)
{
    struct unwind_registers *registers = &walk->stack.registers;
    const struct unwind_rule *rule = &walk->found.rule;
    __u64 base = registers->values[REG_SP];
    __u64 cfa = base + sizeof(__u64);
    if (rule->kind == UNWIND_PLT) {
        cfa += walk->pc % PLT_SLOT_SIZE >= PLT_PUSHED_FROM ? sizeof(__u64) : 0;
    } else {
        if (rule->cfa_register != REG_SP) {
            if (!unwind_read_register(walk, rule->cfa_register))
                return false;
            base = walk->word;
        }
        cfa = base + rule->cfa_offset;
    }
    if (rule->kind == UNWIND_INDIRECT) {
        if (!stack_read(walk, cfa))
            return false;
        cfa = walk->word;
    }
    if (rule->saved_fp == UNWIND_SAVED_AT_FP) {
        if (!unwind_read_register(walk, REG_FP))
            return false;
        registers->fp_at = walk->word;
    } else if (rule->saved_fp) {
        registers->fp_at = unwind_saved_at(walk, cfa, rule->saved_fp);
    }
    if (rule->saved_extra)
        registers->extra_at = unwind_saved_at(walk, cfa, rule->saved_extra);
    if (cfa == registers->values[REG_SP] || !stack_read(walk, cfa - sizeof(__u64)))
        return false;
    registers->values[REG_PC] = walk->word;
    registers->values[REG_SP] = cfa;
    registers->interrupted = registers->frameless = false;
    return true;
}

/* Having moved out of a faked call, goes on to the frame that faulted. */
WALK_FUNCTION int unwind_fault(struct walk *walk)
{
    if (!walk)
        return 0;
    __u64 *values = walk->stack.registers.values, cfa = values[REG_SP];
    if (walk->found.rule.kind == UNWIND_FAULT)
        values[REG_SP] += STACK_RED_ZONE;
    else if (stack_read(walk, cfa + FAULT_CONTEXT_PC) && walk->word == values[REG_PC] &&
             stack_read(walk, cfa + FAULT_CONTEXT_SP) &&
             walk->word / STACK_ALIGNMENT == (cfa + FAULT_CONTEXT_GAP) / STACK_ALIGNMENT)
        values[REG_SP] = walk->word;
    values[REG_PC]++; /* as if it were a return address */
    return 0;
}

WALK_HELPER long unwind_end(struct walk *walk, int end)
{
    walk->stack.end = end;
    return REPEAT_DONE;
}

/* Adds the current frame to the stack and moves to its caller. */
WALK_FUNCTION int unwind_frame(struct walk *walk)
{
    if (!walk)
        return REPEAT_DONE;
    struct stack_record *stack = &walk->stack;
    struct unwind_registers *registers = &stack->registers;
    walk->pc = registers->values[REG_PC] - !registers->interrupted;

    int end = unwind_find_rule(walk);
    /* Stubs that have no entry in the JIT table keep no frame, and are never callers. */
    if (registers->frameless || (end == STACK_UNKNOWN_CODE && registers->interrupted)) {
        walk->found.rule = FRAMELESS_RULE;
        end = STACK_WHOLE;
    }
    if (end == STACK_UNKNOWN_CODE)
        end = STACK_DEFERRED; /* perhaps the table was being replaced: user space tries again */
    if (end != STACK_WHOLE)
        return unwind_end(walk, end);

    __u64 count = stack->frame_count;
    if (count >= STACK_FRAME_LIMIT)
        return unwind_end(walk, STACK_TRUNCATED);
    stack->frames[count] = (struct stack_frame){walk->pc, walk->code};
    stack->frame_count = count + 1;
    stack->key = hash_mix(stack->key, walk->pc ^ walk->code);

    switch (walk->found.rule.kind) {
    case UNWIND_REGISTER:
    case UNWIND_INDIRECT:
    case UNWIND_PLT:
    case UNWIND_FAULT:
    case UNWIND_FAULT_CONTEXT:
        if (!unwind_call_frame(walk))
            return unwind_end(walk, STACK_UNREADABLE);
        if (walk->found.rule.kind >= UNWIND_FAULT)
            unwind_fault(walk);
        return REPEAT_AGAIN;
    case UNWIND_SIGNAL:
        return unwind_signal_frame(walk) ? REPEAT_AGAIN : unwind_end(walk, STACK_UNREADABLE);
    case UNWIND_ROOT:
        return unwind_end(walk, STACK_WHOLE);
    case UNWIND_NONE:
        return unwind_end(walk, STACK_NO_RULE);
    default:
        return unwind_end(walk, STACK_UNSUPPORTED_RULE);
    }
}

static long unwind_step([[maybe_unused]] __u32 turn, struct walk **context)
{
    return unwind_frame(*context) ? REPEAT_DONE : REPEAT_AGAIN;
}

/* Adds frames to `stack`, from its registers on, and sets its `end`. */
WALK_HELPER void unwind(struct walk *walk)
{
    walk->window_address = 0;
    walk->search.steps_left = SEARCH_STEP_LIMIT;
    walk->stack.end = STACK_TRUNCATED;
    REPEAT(STACK_FRAME_LIMIT + 1, unwind_step, walk);
}
