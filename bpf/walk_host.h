/* What the file that includes the unwinder must define. */
#pragma once

#include "bpf/walk.h"

/* Gives 0, or an error with `buffer` zeroed: as BPF's helper does, so that it takes no branch. */
WALK_HELPER int host_read(struct walk *walk, void *buffer, __u32 size, __u64 address);

/* Gives the size with the terminator, which it adds if it cuts the string; or 0. */
WALK_HELPER __u32 host_read_string(struct walk *walk, void *buffer, __u32 size, __u64 address);

/* Fills the window from the stack as it was when the walk began. */
WALK_HELPER bool host_read_window(struct walk *walk, __u64 address);

WALK_HELPER struct rule_cache_entry *host_cache_entry(struct walk *walk, __u32 slot);

/* Sets `found.rule` from the mapping that holds `pc`. False if nothing is known of it. */
WALK_HELPER bool host_find_rule(struct walk *walk);

/* Whether `name.id` still has to be announced, and doing so. */
WALK_HELPER bool host_name_is_new(struct walk *walk);
WALK_HELPER bool host_announce_name(struct walk *walk);

/* These give 0 when the read fails, and set `read_failed`. */
WALK_HELPER __u64 walk_read_sized(struct walk *walk, __u64 address, __u32 size)
{
    walk->word = 0;
    walk->read_failed |= host_read(walk, &walk->word, size, address);
    return walk->word;
}

#define walk_read(walk, type, address) ((type)walk_read_sized(walk, address, sizeof(type)))

/* A read costs far more than its bytes, so neighbouring members come from one, by their offsets. */
WALK_HELPER void walk_read_head(struct walk *walk, __u64 address, __u32 size)
{
    walk->read_failed |= host_read(walk, &walk->head, size, address);
}

WALK_HELPER __u64 walk_head_pointer(const struct walk *walk, __u64 offset)
{
    return walk->head.pointers[offset % STRUCT_HEAD_SIZE / sizeof(__u64)];
}

WALK_HELPER __u32 walk_head_integer(const struct walk *walk, __u64 offset)
{
    return walk->head.integers[offset % STRUCT_HEAD_SIZE / sizeof(__u32)];
}
