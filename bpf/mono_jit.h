/*
 * Each of Mono's domains keeps its compiled code in a two-level table, ordered by end address,
 * which is built to be read without a lock: a writer only ever moves entries up, and removal
 * leaves a tombstone. So a reader does a binary search and then scans forward. A method is entered
 * before it can run, and so the unwinder needs no notice of new code.
 */
#pragma once

#include "bpf/mono_cfa.h"
#include "bpf/walk_host.h"

#define JIT_DOMAIN_LIMIT 4096
#define JIT_FIRST_DOMAIN_CAPACITY 2
#define JIT_SEARCH_STEPS 32 /* of a binary search over a 32-bit count */
#define JIT_SCAN_LIMIT 4096 /* tombstones in a row */
#define JIT_CHUNK_CAPACITY 64
#define JIT_CLAUSE_MASK 0x7fff
#define JIT_HOLE_SIZE 8
#define JIT_HOLE_TABLE_HEADER 4
#define JIT_EPILOG_SIZE_OFFSET 4 /* in MonoArchEHJitInfo */

WALK_HELPER bool jit_flag(const struct walk *walk, __u8 bit)
{
    return walk->search.flags >> (bit % 32) & 1;
}

WALK_HELPER __u64 jit_chunk(struct walk *walk, __u64 index)
{
    return walk_read(walk, __u64,
                     walk->search.table + walk->runtime.layout.table_chunks + 8 * index);
}

WALK_HELPER __u64 jit_entry(struct walk *walk, __u64 index)
{
    return walk_read(walk, __u64,
                     walk->search.chunk + walk->runtime.layout.chunk_entries + 8 * index);
}

/* Makes `info` the entry found. */
WALK_HELPER void jit_select(struct walk *walk, __u64 info)
{
    const struct mono_layout *layout = &walk->runtime.layout;
    walk_read_head(walk, info, JIT_INFO_HEAD);
    walk->search.info = info;
    walk->search.target = walk_head_pointer(walk, layout->jit_info_target);
    walk->search.flags = walk_head_integer(walk, layout->jit_info_flags);
    walk->search.code_start = walk_head_pointer(walk, layout->jit_info_code_start);
    walk->search.code_size = walk_head_integer(walk, layout->jit_info_code_size);
    walk->search.unwind = walk_head_integer(walk, layout->jit_info_unwind);
}

WALK_HELPER long jit_narrow(struct jit_search *search, __u32 middle, bool ends_after_pc)
{
    search->steps_left--;
    if (ends_after_pc)
        search->high = middle;
    else
        search->low = middle + 1;
    return search->low < search->high ? REPEAT_AGAIN : REPEAT_DONE;
}

static long jit_bisect_chunks([[maybe_unused]] __u32 turn, struct walk **context)
{
    struct walk *walk = *context;
    __u32 middle = (walk->search.low + walk->search.high) / 2;
    __u64 end =
        walk_read(walk, __u64, jit_chunk(walk, middle) + walk->runtime.layout.chunk_last_code_end);
    return jit_narrow(&walk->search, middle, walk->pc < end);
}

static long jit_bisect_entries([[maybe_unused]] __u32 turn, struct walk **context)
{
    struct walk *walk = *context;
    struct jit_search *search = &walk->search;
    __u32 middle = (search->low + search->high) / 2;
    jit_select(walk, jit_entry(walk, middle));
    return jit_narrow(search, middle, walk->pc < search->code_start + search->code_size);
}

static long jit_scan([[maybe_unused]] __u32 turn, struct walk **context)
{
    struct walk *walk = *context;
    struct jit_search *search = &walk->search;
    search->steps_left--;
    /* The table of a domain that has just been freed may claim any number of chunks. */
    __u32 count = walk_read(walk, __u32, search->chunk + walk->runtime.layout.chunk_count);
    walk->read_failed |= count > JIT_CHUNK_CAPACITY;
    if (walk->read_failed)
        return REPEAT_DONE;
    if (search->low >= count) {
        if (++search->chunk_index >= search->chunk_count)
            return REPEAT_DONE;
        search->chunk = jit_chunk(walk, search->chunk_index);
        search->low = 0;
        return REPEAT_AGAIN;
    }
    jit_select(walk, jit_entry(walk, search->low++));
    if (search->target && walk->pc - search->code_start < search->code_size)
        return REPEAT_DONE;
    search->info = 0;
    return search->target && walk->pc < search->code_start ? REPEAT_DONE : REPEAT_AGAIN;
}

WALK_FUNCTION int jit_search_table(struct walk *walk)
{
    if (!walk)
        return false;
    const struct mono_layout *layout = &walk->runtime.layout;
    struct jit_search *search = &walk->search;
    search->chunk_count = walk_read(walk, __u32, search->table + layout->table_chunk_count);
    if (!search->chunk_count)
        return false;
    search->low = 0;
    search->high = search->chunk_count;
    REPEAT(JIT_SEARCH_STEPS, jit_bisect_chunks, walk);

    search->chunk_index = search->low - (search->low == search->chunk_count);
    search->chunk = jit_chunk(walk, search->chunk_index);
    search->low = 0;
    search->high = walk_read(walk, __u32, search->chunk + layout->chunk_count);
    if (search->high)
        REPEAT(JIT_SEARCH_STEPS, jit_bisect_entries, walk);
    search->info = 0;
    REPEAT(JIT_SCAN_LIMIT, jit_scan, walk);
    return search->info != 0;
}

WALK_HELPER void jit_read_domains(struct walk *walk)
{
    const struct mono_globals *globals = &walk->runtime.globals;
    walk->search.domains = walk_read(walk, __u64, globals->domains);
    walk->search.domain_count = walk_read(walk, __u16, globals->domain_capacity);
}

WALK_HELPER __u64 jit_domain(struct walk *walk, __u64 number)
{
    return walk_read(walk, __u64, walk->search.domains + 8 * number);
}

WALK_HELPER bool jit_has_only_root(struct walk *walk)
{
    jit_read_domains(walk);
    return walk->search.domain_count == JIT_FIRST_DOMAIN_CAPACITY && !jit_domain(walk, 1);
}

static long jit_search_domain(__u32 turn, struct walk **context)
{
    struct walk *walk = *context;
    struct jit_search *search = &walk->search;
    if (--search->steps_left < 0) {
        walk->read_failed = true;
        return REPEAT_DONE;
    }
    search->domain = (search->domain + (turn > 0)) % search->domain_count;
    __u64 domain = jit_domain(walk, search->domain);
    if (!domain)
        return REPEAT_AGAIN;
    search->table = walk_read(walk, __u64, domain + walk->runtime.layout.domain_jit_table);
    return jit_search_table(walk) ? REPEAT_DONE : REPEAT_AGAIN;
}

/* Finds the entry for `pc`. AOT code has one only by chance, and is left to its file's rules. */
WALK_FUNCTION int jit_find(struct walk *walk)
{
    if (!walk)
        return false;
    struct jit_search *search = &walk->search;
    search->info = 0;
    jit_read_domains(walk);
    if (search->domain_count > JIT_DOMAIN_LIMIT)
        search->domain_count = JIT_DOMAIN_LIMIT;
    REPEAT(search->domain_count, jit_search_domain, walk);
    return search->info && !jit_flag(walk, walk->runtime.layout.jit_from_aot_bit);
}

/* The epilog's size is stored after several parts that an entry may or may not have. */
WALK_FUNCTION int jit_epilog_size(struct walk *walk)
{
    if (!walk || !jit_flag(walk, walk->runtime.layout.jit_arch_eh_bit))
        return 0;
    const struct mono_layout *layout = &walk->runtime.layout;
    __u64 at = walk->search.info + layout->jit_info_size +
               (__u64)(walk->search.flags & JIT_CLAUSE_MASK) * layout->jit_clause_size;
    if (jit_flag(walk, layout->jit_generic_bit))
        at += layout->jit_generic_size;
    if (jit_flag(walk, layout->jit_holes_bit))
        at += JIT_HOLE_TABLE_HEADER + JIT_HOLE_SIZE * walk_read(walk, __u16, at);
    return walk_read(walk, int, at + JIT_EPILOG_SIZE_OFFSET);
}

/*
 * Sets `found.rule` from the entry found, unless that or an earlier read has failed. A method's ops
 * are in a cache that all domains share.
 */
WALK_FUNCTION int jit_find_rule(struct walk *walk)
{
    if (!walk)
        return false;
    const struct mono_layout *layout = &walk->runtime.layout;
    const struct jit_search *search = &walk->search;
    struct cfa_machine *cfa = &walk->cfa;
    __u64 ops;
    if (jit_flag(walk, layout->jit_trampoline_bit)) {
        ops = walk_read(walk, __u64, search->target + layout->trampoline_unwind);
        cfa->size = walk_read(walk, __u32, search->target + layout->trampoline_unwind_size);
    } else {
        __u64 slot = walk_read(walk, __u64, walk->runtime.globals.unwind_cache) +
                     (__u64)search->unwind * layout->unwind_cache_stride;
        __u64 entry = layout->unwind_cache_inline ? slot : walk_read(walk, __u64, slot);
        ops = layout->unwind_cache_inline ? walk_read(walk, __u64, entry + 8) : entry + 4;
        cfa->size = walk_read(walk, __u32, entry);
    }
    __u64 size = *(volatile __u32 *)&cfa->size;
    /* Side by side, the two tests of `size` become one that Linux 6.1 cannot follow. */
    if (size <= CFA_OPS_LIMIT && host_read(walk, cfa->ops, size, ops) && size)
        return false;
    cfa->offset = walk->pc - search->code_start;
    cfa->epilog = search->code_size - jit_epilog_size(walk);
    cfa_run(cfa);
    walk->found.rule = cfa->rule;
    return !walk->read_failed;
}
