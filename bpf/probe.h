/* Reading the arguments of a uprobe, whose place differs from site to site. */
#pragma once

#include "bpf/events.h"
#include "bpf/pt_regs_x86_64.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PROBE_SITE_LIMIT);
    __type(key, __u32);
    __type(value, struct probe_site);
} probe_sites SEC(".maps") __weak;

struct probe {
    struct pt_regs *registers;
    const struct probe_site *site;
};

static __always_inline bool probe_begin(struct probe *probe, struct pt_regs *registers)
{
    __u32 index = bpf_get_attach_cookie(registers);
    probe->registers = registers;
    probe->site = bpf_map_lookup_elem(&probe_sites, &index);
    return probe->site;
}

/* The pointer at `address` in the current process, or 0. */
static __always_inline __u64 user_pointer(__u64 address)
{
    __u64 value;
    bpf_probe_read_user(&value, sizeof value, (void *)address);
    return value;
}

static __always_inline __u64 probe_argument(const struct probe *probe, int index)
{
    const struct probe_argument *argument = &probe->site->arguments[index];
    __u64 value = 0;
    if (argument->kind != PROBE_ARGUMENT_CONSTANT)
        bpf_probe_read_kernel(&value, sizeof value,
                              (char *)probe->registers + pt_regs_offset(argument->reg));
    value += argument->value;
    if (argument->kind == PROBE_ARGUMENT_MEMORY)
        value = user_pointer(value);
    return argument->size == sizeof(__u32) ? (__u32)value : value;
}

/* The MonoClass of a managed object. */
static __always_inline __u64 probe_object_class(const struct probe *probe, __u64 object)
{
    return user_pointer(user_pointer(object) + probe->site->layout.vtable_class);
}
