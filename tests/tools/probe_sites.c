/* Prints a runtime's probe sites, one a line: NAME ADDRESS ARGUMENT..., in gdb's syntax. */
#include "symres/mono/alloc/sites.h"
#include "symres/mono/string_sites.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static const char *const register_names[CPU_REGISTERS] = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip",
};

static void print_argument(const struct probe_argument *argument)
{
    const char *reg = register_names[argument->reg];
    if (argument->kind == PROBE_ARGUMENT_CONSTANT)
        printf(" %lld", argument->value);
    else if (argument->kind == PROBE_ARGUMENT_REGISTER)
        printf(" $%s%+lld", reg, argument->value);
    else if (argument->kind == PROBE_ARGUMENT_MEMORY)
        printf(" *(long*)($%s%+lld)", reg, argument->value);
    else
        printf(" ?");
}

static void print_site(const char *name, const ProbeSite *site)
{
    printf("%s %" PRIx64, name, site->address);
    for (unsigned n = 0; n < PROBE_ARGUMENTS; n++)
        if (site->arguments[n].size)
            print_argument(&site->arguments[n]);
    printf("\n");
}

static void print_global(const char *name, uint64_t value)
{
    if (value)
        printf("%s %" PRIx64 "\n", name, value);
}

static void print_allocator(const AllocSites *found)
{
    static const char *const roles[ALLOC_ROLES] = {
        [ALLOC_ROLE_TLAB] = "alloc_tlab",     [ALLOC_ROLE_NURSERY] = "alloc_nursery",
        [ALLOC_ROLE_LOCKED] = "alloc_locked", [ALLOC_ROLE_FREE_LIST] = "alloc_free_list",
        [ALLOC_ROLE_SHARED] = "alloc_shared", [ALLOC_ROLE_MIDDLE] = "alloc_middle",
        [ALLOC_ROLE_EACH] = "alloc_each"};
    for (guint i = 0; i < found->sites->len; i++) {
        const AllocSite *site = &g_array_index(found->sites, AllocSite, i);
        print_site(roles[site->role], &site->probe);
    }
    print_global("tlab_next", found->tlab_next);
    print_global("thread_list", found->thread_list);
    print_global("detached_bytes", found->detached_bytes);
    print_global("allocated", found->boehm.allocated[0]);
    print_global("allocated", found->boehm.allocated[1]);
    print_global("nursery_bits", found->nursery_bits);
    print_global("minor_collections", found->minor_collections);
    print_global("size_map", found->boehm.size_map);
}

static void print_event(ProbeSites *sites, ProbeEvent event)
{
    g_autoptr(GError) error = nullptr;
    const GArray *found = probe_sites_find(sites, event, &error);
    if (!found)
        g_printerr("%s\n", error->message);
    for (guint i = 0; found && i < found->len; i++)
        print_site(probe_event_name(event), &g_array_index(found, ProbeSite, i));
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(ElfFile) file =
        argc == 2 ? elf_file_open(open(argv[1], O_RDONLY | O_CLOEXEC), argv[1], &error) : nullptr;
    if (!file) {
        g_printerr("%s\n", error ? error->message : "usage: probe_sites RUNTIME");
        return 1;
    }
    g_autoptr(ProbeSites) sites = probe_sites_new(file);
    for (ProbeEvent event = 0; event < PROBE_EVENTS; event++)
        print_event(sites, event);
    g_autoptr(MonoBinary) binary = mono_binary_open(file, nullptr);
    g_autoptr(AllocSites) slow = binary ? alloc_sites_find(binary, sites, nullptr) : nullptr;
    g_autoptr(AllocSites) each = binary ? alloc_sites_find_each(binary, sites, nullptr) : nullptr;
    if (slow)
        print_allocator(slow);
    if (each && !(slow && alloc_sites_see_each(slow)))
        print_allocator(each);
    StringSites strings;
    if (binary && string_sites_find(binary, &strings, nullptr)) {
        print_site("string_allocated", &strings.allocated);
        print_site("string_literal", &strings.literal);
    }
    return 0;
}
