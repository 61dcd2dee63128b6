/*
 * The state of one stack walk, and what the unwinder needs from the place it runs in. The same
 * source runs in BPF (capture.bpf.c) and in user space (loader/unwinder.c).
 *
 * Every variable of the walk lives in `struct walk`, which in BPF is map memory: the verifier
 * does not track values there, and so checks each function once, in a few milliseconds.
 */
#pragma once

#include "bpf/shared.h"

#define CFA_OPS_LIMIT 256 /* Mono's longest, for a generic trampoline, is about 60 */
#define RULE_CACHE_SLOTS 16384
#define STRUCT_HEAD_SIZE 128
/* In one walk, at some 16 for each new frame. The target could make a search all but endless. */
#define SEARCH_STEP_LIMIT 16384

/* A rule, and for compiled code how long it may be trusted. */
union found_rule {
    struct {
        struct unwind_rule rule;
        __u16 mortal;
        __u32 retirements; /* a mortal rule holds while the count stays at this */
    };
    __u64 words[2];
};

/* Shared by all CPUs without a lock: an entry torn by a race fails its check. */
struct rule_cache_entry {
    __u64 check; /* the key, xor the rest */
    __u64 code;
    union found_rule found;
};

/* The interpreter of Mono's unwind ops. */
struct cfa_machine {
    struct unwind_rule rule, remembered;
    __u32 size, next; /* in `ops` */
    __u32 offset;     /* in the code: the one asked about */
    __u32 position;   /* where `rule` starts to hold, until that passes `offset` */
    __u32 epilog;     /* its offset in the code */
    __u8 ops[CFA_OPS_LIMIT];
};

/* The search of the JIT tables. */
struct jit_search {
    __u64 domains, table, chunk;
    __u32 low, high; /* the bounds of a binary search, and then the place in a chunk */
    __u32 chunk_index, chunk_count;
    __u64 info; /* the entry found, or 0 */
    __u64 target, code_start;
    __u32 code_size, flags, unwind;
    __u32 domain; /* the number of the entry's, with which the next search begins; 0 is the root */
    __u32 domain_count;
    __s32 steps_left; /* in this walk */
};

struct walk {
    __u32 busy;
    __u32 has_runtime;
    __u64 salt;
    __u64 unloads; /* part of each id that an unloaded domain's successor could share */
    struct mono_runtime runtime;

    __u64 pc; /* the one being looked up */
    __u64 code;
    union found_rule found;
    __u64 word;        /* the result of the last read */
    __u32 read_failed; /* since the look-up began, so that its result cannot be trusted */
    union {
        __u64 pointers[STRUCT_HEAD_SIZE / sizeof(__u64)];
        __u32 integers[STRUCT_HEAD_SIZE / sizeof(__u32)];
    } head; /* of the structure last read */
    struct jit_search search;
    struct cfa_machine cfa;

    __u64 window_address;
    __u64 window[STACK_WINDOW / sizeof(__u64)];
    __u64 window_hashes[STACK_COPY_WINDOWS]; /* of those last sent to user space */
    struct name_record name;
    struct stack_record stack;
};

#ifdef __bpf__
#define WALK_FUNCTION GLOBAL_FUNCTION
#define WALK_HELPER static __attribute__((always_inline, unused))
#define REPEAT(count, step, walk) bpf_loop(count, step, &(walk), 0)
#else
#define WALK_FUNCTION static __attribute__((unused))
#define WALK_HELPER static __attribute__((unused))
#define REPEAT(count, step, walk)                                                                  \
    for (__u32 turn = 0, turns = (count); turn < turns && !step(turn, &(walk)); turn++)
#endif

/* What a step of REPEAT returns. */
enum {
    REPEAT_AGAIN,
    REPEAT_DONE,
};
