/* The types that the BPF programs share with user space. */
#pragma once

#ifdef __bpf__
#include "vmlinux/x86_64.h"

/*
 * A global function is verified once, however often it is called. Its pointers may be null. The
 * verifier knows nothing of its result, and `weak` keeps clang from relying on what it knows.
 */
#define GLOBAL_FUNCTION __attribute__((noinline, weak))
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
    UNWIND_COMPILED,    /* memory that Mono compiles into: ask its JIT table */
    UNWIND_ROOT,        /* the outermost frame of a thread */
    UNWIND_UNSUPPORTED, /* described in a way that these fields cannot say */
    /* As UNWIND_REGISTER, but the call is one that Mono has faked, to turn a fault into a throw. */
    UNWIND_FAULT,         /* only the red zone lies between this frame and the faulting one */
    UNWIND_FAULT_CONTEXT, /* a MonoContext does too or, from Mono 6.12 on, nothing */
};

/* For `saved_fp`: the caller's frame pointer is saved where this frame's own one points. */
#define UNWIND_SAVED_AT_FP 1
/* Added to an offset that is from the stack pointer, since the CFA is too far away. */
#define UNWIND_SAVED_FROM_SP 2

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

/* How much of each structure holds the members above, in every layout. */
#define JIT_INFO_HEAD 40
#define METHOD_HEAD 40
#define CLASS_HEAD 128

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

/* What a uprobe's attach cookie indexes. */
struct probe_site {
    struct probe_argument arguments[PROBE_ARGUMENTS];
    struct mono_layout layout;
    __u32 tag; /* chosen by whoever attached it */
};

#define PROBE_SITE_LIMIT 2048
#define PROCESS_LIMIT 1024 /* alive at once */

/* ---- The unwinder's tables ---- */

/* What the unwinder knows of a process's runtime, once user space has validated it. */
struct mono_runtime {
    struct mono_layout layout;
    struct mono_globals globals;
    __u32 retirements_seen; /* probes count each freed method and unloaded domain */
};

/*
 * Rules for code in files reach BPF on demand, a block at a time, so that neither start-up time
 * nor memory depends on the size of those files. A block that loses its slot is asked for again.
 */
#define RULE_BLOCK_BYTES 128
#define RULE_BLOCK_ROWS 10
#define RULE_BLOCK_SLOTS 16384

struct rule_block {
    __u64 key; /* rule_block_key, or 0 while the rows are being written */
    struct rule_row {
        __u8 from, to; /* offsets in the block */
        struct unwind_rule rule;
    } rows[RULE_BLOCK_ROWS];
};

static inline __u64 hash_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    return hash ^ (hash >> 29);
}

/* Tells apart the keys of each process, and retires them all when `epoch` changes. */
static inline __u64 process_salt(__u32 process, __u32 epoch)
{
    return hash_mix(hash_mix(1, process), epoch);
}

static inline __u64 rule_block_key(__u64 salt, __u64 pc)
{
    return hash_mix(salt, pc / RULE_BLOCK_BYTES);
}

/* ---- Records in the ring buffer ---- */

enum source_id {
    SOURCE_CPU,
    SOURCE_ALLOC,
    SOURCE_LOCK,
    SOURCE_GC,
    SOURCE_JIT,
    SOURCE_EXCEPTION,
    SOURCE_WALL,
    SOURCE_FILE,
    SOURCE_PATH,
    SOURCE_COVERAGE,
    SOURCE_CALLS,
    SOURCES,
};

/* The types below SOURCES are that source's events. */
enum record_type {
    RECORD_STACK = SOURCES, /* struct stack_record */
    RECORD_STACK_WINDOW,    /* struct stack_window_record */
    RECORD_CODE,            /* struct name_record */
    RECORD_CLASS,           /* struct name_record */
    RECORD_EXEC,            /* from here: task_record; its kind is 1 unless by the main thread */
    RECORD_THREAD_START,
    RECORD_THREAD_END,
    RECORD_THREAD_COMM,
    RECORD_THREAD_NAME,
    RECORD_PROCESS_END,
    RECORD_DOMAIN_UNLOADED, /* these two: a header alone */
    RECORD_SHUTDOWN,
};

/* How soon a record should be read. User space says for which it wants to be woken. */
enum urgency {
    URGENCY_NONE,
    URGENCY_SOON, /* it refers to memory that is gone when the process is */
    URGENCY_NOW,  /* as when the ring is filling up */
};

struct record_header {
    __u64 time;     /* CLOCK_MONOTONIC */
    __u32 process;  /* a serial number, new at each fork and exec */
    __u32 pid, tid; /* in our pid namespace */
    __u16 type;     /* enum record_type */
    __u16 kind;     /* for a source's own use */
};

/* Enough for most sources. Any struct that starts with a record_header will do. */
struct event_record {
    struct record_header header;
    __u64 stack; /* a stack's key, or 0 */
    __u64 value;
    __u64 subject;
    __u64 extra;
};

#define THREAD_NAME_SIZE 256

struct task_record {
    struct record_header header;
    __u64 thread_pointer; /* of the thread concerned */
    char name[THREAD_NAME_SIZE];
};

/* How a walk ended. Where there is no stack at all, its key is one of these. */
enum stack_end {
    STACK_WHOLE,
    STACK_TRUNCATED,
    STACK_DEFERRED, /* BPF lacks a rule, and has sent the rest of the stack's memory instead */
    STACK_NO_RULE,
    STACK_UNSUPPORTED_RULE,
    STACK_UNREADABLE,
    STACK_UNKNOWN_CODE,
    STACK_CODE_FREED,
    STACK_PROCESS_GONE,
    STACK_BUSY,
    STACK_BUFFER_FULL,
    STACK_ENDS,
};

#define STACK_FRAME_LIMIT 2048
#define KERNEL_FRAME_LIMIT 64
#define STACK_WINDOW 1024 /* bytes read from the stack at a time */
#define STACK_COPY_WINDOWS 512

struct stack_frame {
    __u64 pc;   /* inside the instruction that is running: for a caller, its call */
    __u64 code; /* the id of its RECORD_CODE if it is in the JIT table, or 0 */
};

struct unwind_registers {
    __u64 values[CPU_REGISTERS];
    __u64 fp_at, extra_at; /* where REG_FP and REG_EXTRA were saved; read only if needed */
    __u32 interrupted;     /* all values hold, and the pc is no return address */
    __u32 frameless;       /* the return address is known to be on top of the stack */
};

/* Sent once for each key, cut after the frames in use. */
struct stack_record {
    struct record_header header;
    __u64 key;
    __u32 end; /* enum stack_end */
    __u32 frame_count, kernel_count;
    __u32 retirements;                     /* when it was taken */
    struct unwind_registers registers;     /* where a deferred walk goes on */
    __u32 slot;                            /* of `walks` */
    __u32 cut_short;                       /* the ring had no room for all of its windows */
    __u64 copied[STACK_COPY_WINDOWS / 64]; /* bit set of the windows that hold a deferred stack */
    __u64 kernel[KERNEL_FRAME_LIMIT];
    struct stack_frame frames[STACK_FRAME_LIMIT]; /* innermost first */
};

/*
 * Precedes a deferred stack. A window is left out if it is the same as the last one that its slot
 * sent for that index, as most are in a burst of events: the ring then outlasts the reader's delay.
 */
struct stack_window_record {
    struct record_header header;
    __u64 address;
    __u32 slot;
    __u64 words[STACK_WINDOW / sizeof(__u64)];
};

static inline __u32 stack_window_index(__u64 address)
{
    return address / STACK_WINDOW % STACK_COPY_WINDOWS;
}

#define NAME_COPY_LIMIT 512
#define NAME_COPIES_SIZE 4096

/* A piece of the target's memory. The next one follows `size` bytes, rounded up to 8. */
struct memory_copy {
    __u64 address, size;
};

/*
 * Announces compiled code or a class, with copies of what its name is made of: by the time user
 * space looks, a dynamic method may be freed or the process gone. Cut after the copies in use.
 */
struct name_record {
    struct record_header header;
    __u64 id;
    __u64 address; /* MonoJitInfo or MonoClass */
    __u64 size;    /* of the copies */
    __u8 copies[NAME_COPIES_SIZE + sizeof(struct memory_copy) + NAME_COPY_LIMIT + 8];
};

/* The tags of the sites that free compiled code. */
enum retirement {
    RETIRE_METHOD,
    RETIRE_DOMAIN,
};

enum jit_step {
    JIT_BEGIN,
    JIT_DONE,
    JIT_FAILED,
};

/* What a pause of the world did. */
enum {
    GC_PAUSE_MINOR_ENDED = 1 << 0,
    GC_PAUSE_MAJOR_STARTED = 1 << 1,
    GC_PAUSE_MAJOR_ENDED = 1 << 2,
};

/* ---- Counters ---- */

enum loss_reason {
    LOSS_BUFFER_FULL,
    LOSS_TABLE_FULL,
    LOSS_REASONS,
};

struct source_counters {
    __u64 taken;
    __u64 lost[LOSS_REASONS];
} __attribute__((aligned(64)));
