/*
 * Our BPF programs in the kernel. Programs and maps are loaded by group: `gc` is every one called
 * gc_*. Nothing is pinned, so the kernel removes it all if we are killed.
 */
#pragma once

#include "bpf/shared.h"

#include <glib.h>

#include "mprof.skel.h"

typedef struct {
    bool perf_uprobes;  /* even if the kernel has uprobe_multi links */
    unsigned ring_size; /* these two: 0 for the default, or a power of two */
    unsigned announced_slots;
} ProgramOptions;

typedef struct {
    struct mprof_bpf *bpf;
    bool uprobe_multi;
    struct rule_block *rule_blocks; /* the map, once loaded */
    guint64 map_memory;             /* what the maps take of the kernel's */
    GPtrArray *links;
} Programs;

/* Fails, with the remedy, if this kernel or our privileges will not do. */
bool programs_check_kernel(GError **error);
bool programs_have_uprobe_multi(void);

/* Selects no group yet. `bpf` can be adjusted until programs_load. */
Programs *programs_open(const ProgramOptions *options, GError **error);
void programs_select(Programs *programs, const char *group);
bool programs_load(Programs *programs, GError **error);

/* Attaches the tracepoint programs that are loaded, but for those set not to auto-attach. */
bool programs_attach_tracepoints(Programs *programs, GError **error);

/* Takes a link, or sets `error` from errno if it is nullptr. */
bool programs_keep_link(Programs *programs, struct bpf_link *link, const char *what,
                        GError **error);

/* Has the unwinder look up and announce everything afresh. */
void programs_advance_epoch(Programs *programs);

/* Our own peak resident memory, and the maps. */
guint64 programs_peak_memory(const Programs *programs);

void programs_free(Programs *programs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Programs, programs_free)
