/* The types that the BPF programs share with user space. */
#pragma once

#ifdef __bpf__
#include "vmlinux/x86_64.h"
#else
#include <linux/types.h>
#endif

#include "bpf/registers_x86_64.h"

/* ---- Unwind rules ---- */

/* How to find a frame's canonical frame address (CFA). The return address lies just below it. */
enum unwind_kind {
    UNWIND_NONE,        /* nothing describes this address */
    UNWIND_REGISTER,    /* CFA = register + offset */
    UNWIND_INDIRECT,    /* CFA = *(register + offset): a function that realigns its stack */
    UNWIND_PLT,         /* the 16-byte lazy PLT slot, which pushes one word at its byte 11 */
    UNWIND_SIGNAL,      /* the signal return stub: a ucontext lies at the stack pointer */
    UNWIND_ROOT,        /* the outermost frame of a thread */
    UNWIND_UNSUPPORTED, /* described in a way that these fields cannot say */
};

/* For `saved_fp`: the caller's frame pointer is saved where this frame's own one points. */
#define UNWIND_SAVED_AT_FP 1

struct unwind_rule {
    __s32 cfa_offset;
    __s16 saved_fp;    /* offset from the CFA of the caller's REG_FP; 0 if still in the register */
    __s16 saved_extra; /* the same for REG_EXTRA */
    __u8 kind;         /* enum unwind_kind */
    __u8 cfa_register; /* enum cpu_register */
} __attribute__((packed, aligned(2)));

/* ---- Mono ---- */

/* The byte offsets and bit numbers of Mono's structures that BPF reads. */
struct mono_layout {
    __u16 domain_jit_table;
    __u16 table_chunk_count, table_chunks;
    __u16 chunk_count, chunk_last_code_end, chunk_entries;

    __u16 jit_info_target; /* the method or the trampoline info; null in a tombstone */
    __u16 jit_info_code_start, jit_info_code_size, jit_info_unwind, jit_info_flags;
    __u16 jit_info_size, jit_clause_size, jit_generic_size; /* the parts before the epilog size */
    __u8 jit_generic_bit, jit_holes_bit, jit_arch_eh_bit, jit_from_aot_bit, jit_trampoline_bit;
    __u8 method_dynamic_bit;

    __u16 trampoline_name, trampoline_unwind, trampoline_unwind_size;
    __u16 unwind_cache_stride; /* bytes from one slot of the cache to the next */
    __u16 unwind_cache_inline; /* 0: a slot points to {u32 size, ops}; 1: is {u32 size, *ops} */

    __u16 method_class, method_signature, method_name, method_flags;
    __u16 signature_param_count, signature_params;
    __u16 class_name, class_namespace;
    __u16 vtable_class;
};

/* Where a process keeps Mono's roots: the addresses of the variables, not their values. */
struct mono_globals {
    __u64 domains;         /* MonoDomain **appdomains_list */
    __u64 domain_capacity; /* guint16 appdomain_list_size */
    __u64 unwind_cache;    /* MonoUnwindInfo **cached_info */
};

/* ---- Probe sites ---- */

enum probe_argument_kind {
    PROBE_ARGUMENT_NONE,
    PROBE_ARGUMENT_CONSTANT, /* value */
    PROBE_ARGUMENT_REGISTER, /* register + value */
    PROBE_ARGUMENT_MEMORY,   /* *(register + value); with REG_PC, relative to the probed address */
};

struct probe_argument {
    __s64 value;
    __u8 kind; /* enum probe_argument_kind */
    __u8 reg;  /* enum cpu_register */
    __u8 size; /* 4 or 8 bytes */
};

#define PROBE_ARGUMENTS 4
