/* Prints a runtime's probe sites, one a line: EVENT ADDRESS ARGUMENT... */
#include "symres/mono/probe_sites.h"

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

static void print_event(ProbeSites *sites, ProbeEvent event)
{
    g_autoptr(GError) error = NULL;
    const GArray *found = probe_sites_find(sites, event, &error);
    if (!found)
        g_printerr("%s\n", error->message);
    for (guint i = 0; found && i < found->len; i++) {
        const ProbeSite *site = &g_array_index(found, ProbeSite, i);
        printf("%s %" PRIx64, probe_event_name(event), site->address);
        for (unsigned n = 0; n < PROBE_ARGUMENTS && site->arguments[n].size; n++)
            print_argument(&site->arguments[n]);
        printf("\n");
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfFile) file =
        argc == 2 ? elf_file_open(open(argv[1], O_RDONLY | O_CLOEXEC), argv[1], &error) : NULL;
    if (!file) {
        g_printerr("%s\n", error ? error->message : "usage: probe_sites RUNTIME");
        return 1;
    }
    g_autoptr(ProbeSites) sites = probe_sites_new(file);
    for (ProbeEvent event = 0; event < PROBE_EVENTS; event++)
        print_event(sites, event);
    return 0;
}
