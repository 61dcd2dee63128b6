/* The unwinder of bpf/unwind.h, over a stack and a JIT table that a test lays out. */
#pragma once

#include "bpf/walk.h"

#include <glib.h>
#include <stdint.h>

enum {
    FAKE_WALK_BASE = 0x100000,
    FAKE_WALK_SIZE = 0x4000,
    FAKE_WALK_STACK = FAKE_WALK_BASE + 0x3000, /* from here to the end; Mono's data lies below */
    FAKE_WALK_RULES = 10,
};

typedef struct {
    uint64_t from, to;
    struct unwind_rule rule;
} FakeRule;

typedef struct {
    uint64_t start;
    uint32_t size, epilog_size;
    const uint8_t *ops;
    size_t ops_size;
    const char *name;
    bool dynamic, trampoline, from_aot;
    unsigned clauses, holes; /* which lie before the epilog's size */
} FakeMethod;

typedef struct {
    struct walk walk; /* first, so that the host calls can find the rest */
    uint8_t memory[FAKE_WALK_SIZE];
    FakeRule rules[FAKE_WALK_RULES]; /* what is known of the mappings */
    unsigned reads;
    unsigned failing_read; /* the one of this number fails, counting from 1 */
    bool ring_full;
    unsigned announcements;

    uint64_t unused, table, unwind_cache;
    unsigned methods;
    struct rule_cache_entry cache[RULE_CACHE_SLOTS];
} FakeWalk;

/* With the layout of a MONO_VERSION, and one domain that has no code. Free it with g_free. */
FakeWalk *fake_walk_new(unsigned version);

void fake_walk_put(FakeWalk *fake, uint64_t address, uint64_t value, size_t size);

/* Add up to 24, in order of address. Gives the MonoJitInfo. */
uint64_t fake_walk_add_method(FakeWalk *fake, const FakeMethod *method);

/* Leaves a tombstone in its place, and counts a retirement. */
void fake_walk_free_method(FakeWalk *fake, uint64_t info);

/* Walks from an interrupted thread's registers. */
const struct stack_record *fake_walk_run(FakeWalk *fake, const __u64 registers[CPU_REGISTERS]);

/* The rule that Mono's unwind ops give at `offset`. `end` gets where it stops holding, or 0. */
struct unwind_rule fake_walk_run_ops(const uint8_t *ops, size_t size, uint32_t offset,
                                     uint32_t epilog, uint32_t *end);
