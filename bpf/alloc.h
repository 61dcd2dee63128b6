/* What the allocation programs share with user space. docs/allocations.md has the method. */
#pragma once

#include "bpf/shared.h"

#define ALLOC_GATES 256      /* processes whose allocations are sampled at once */
#define ALLOC_BLOCK 4096     /* of a TLAB (sgen_tlab_size), and of a free list (HBLKSIZE) */
#define ALLOC_CALLERS 4      /* Boehm's mono_gc_alloc_{obj,vector,array,string} */
#define ALLOC_HEADER_WORDS 4 /* enough of any object to tell its size */
#define ALLOC_TRACE_HITS 72
#define ALLOC_COLD_HITS 3    /* as many hits in a row cost as one that finds the caches cold */
#define ALLOC_ALWAYS (~0ULL) /* `open_until`, when there are no windows */
#define ALLOC_STRATA 64
#define ALLOC_TURN (1 << 20) /* one sampling interval, in fixed point */
#define ALLOC_GRANULE 16     /* Boehm has a free list for each multiple of this */
#define ALLOC_LIST_KINDS 3   /* and for each kind of object */
#define ALLOC_FILLING 64     /* free lists that are followed at once, in a process */

/* What a site sees, and so the kind of its records. */
enum alloc_role {
    ALLOC_ROLE_TLAB,      /* SGen: a thread's buffer is used up */
    ALLOC_ROLE_NURSERY,   /* SGen: an object goes into the nursery outside any buffer */
    ALLOC_ROLE_LOCKED,    /* SGen: an object is large, or the nursery is full */
    ALLOC_ROLE_FREE_LIST, /* Boehm: a thread has got a new free list for one size */
    ALLOC_ROLE_SHARED,    /* Boehm: an object is not taken from the thread's free lists */
    ALLOC_ROLE_MIDDLE,    /* bdwgc: the same, where ALLOC_ROLE_SHARED sees only large ones */
    ALLOC_ROLE_EACH,      /* any object that native code allocates */
    ALLOC_ROLES,
    ALLOC_TRACE_HIT = ALLOC_ROLES,
    ALLOC_FILLED, /* Boehm: the free list of the last sample with this cursor is used up */
    ALLOC_FLOOD,  /* a header alone: a gate that has no windows needs them at once */
};

/* The arguments of a site. */
enum {
    ALLOC_ARGUMENT_SIZE,
    ALLOC_ARGUMENT_CURSOR, /* the address of tlab_next, or of the head of the free list */
    ALLOC_ARGUMENT_VTABLE, /* on Boehm, this or the next, as the caller says */
};

union alloc_tag {
    struct {
        __u8 role : 4;
        __u8 lists : 4; /* Boehm: which kind of free lists the site's objects belong on */
        __u8 gate;
        __u16 return_offset; /* Boehm: of the return address, from the stack pointer */
    };
    __u32 bits;
};

/* The sets of probes, which are removed separately when they cost too much. */
enum alloc_group {
    ALLOC_SMALL,
    ALLOC_MEDIUM,
    ALLOC_LARGE,
    ALLOC_GROUPS,
};

static inline enum alloc_group alloc_role_group(enum alloc_role role)
{
    if (role == ALLOC_ROLE_LOCKED || role == ALLOC_ROLE_SHARED)
        return ALLOC_LARGE;
    return role == ALLOC_ROLE_NURSERY || role == ALLOC_ROLE_MIDDLE ? ALLOC_MEDIUM : ALLOC_SMALL;
}

struct alloc_caller {
    __u64 start, end;
    __u64 vtable_argument;
};

/* A sampled free list that was a whole block, and so will hold none but new objects. */
struct alloc_filling {
    __u64 cursor, block, stride;
};

/* How one process is being sampled. */
struct alloc_gate {
    /* Set by user space. */
    __u64 open_until;     /* later hits are only counted */
    __u64 interval;       /* the mean number of bytes between samples */
    __u64 large_interval; /* if not 0, the same for large objects, even after `open_until` */
    __u64 least_shared;   /* if not 0, other roles leave sizes from this to ALLOC_ROLE_SHARED */
    struct alloc_caller callers[ALLOC_CALLERS];

    /* Counted by BPF, and cleared by user space. */
    __u64 hits[ALLOC_GROUPS];
    __u64 open_hits, bytes, open_sampling_ns; /* while it was open; cold hits count as several */
    __u64 samples, sampling_ns;
    __u64 full_nurseries; /* SGen: how often a thread has found no room there */
    struct alloc_filling filling[ALLOC_FILLING];
    __u32 unlisted[ALLOC_FILLING]; /* Boehm: hashes of the lists that threads do not have yet */

    /* For each stratum of classes and sizes, what is left of its turn. They start at random. */
    __s32 turns[ALLOC_STRATA];
};

struct alloc_record {
    struct record_header header;
    __u64 stack, klass, size, cursor, thread_pointer;
    __u64 bytes;          /* what it stands for; unless `steady`, only while the gate was open */
    __u32 hits;           /* likewise */
    __u32 unused, list;   /* Boehm: see symres/mono/alloc/leftovers.h */
    __u8 certain, steady; /* as in AllocSample */
    __u16 used;           /* how much of `buffer` there is */
    __u64 buffer[];       /* ALLOC_ROLE_TLAB's; or ALLOC_FILLED's, with an object in each `size` */
};

/* The cursor that a watchpoint is on. */
struct alloc_trace {
    __u64 cursor;
    __u64 values[2]; /* at the hit before last, and at the last */
    __u64 hits;
};

/* The cursor has moved on for a new object. By now the previous one has its header. */
struct alloc_trace_record {
    struct record_header header;
    __u64 stack, cursor, value;
    __u64 previous[ALLOC_HEADER_WORDS];
    __u64 tlab_start, first[ALLOC_HEADER_WORDS]; /* SGen: the object that begins the buffer */
};

/* With --exact-alloc: objects that are allocated alike, as far as is known without a stack. */
struct alloc_place {
    __u64 klass, stack_pointer;
    __u32 process, unloads;
};

struct alloc_tally {
    __u64 bytes, objects; /* not yet reported */
    __u64 seen, stack;
    __u32 tid;
};

struct alloc_tally_record {
    struct record_header header;
    struct alloc_place place;
    struct alloc_tally tally;
};
