/* Picks the subcommand, and turns its error into one line and an exit status. */
#include "loader/command.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#define LARGE_ALLOCATION (128 << 10)

extern const Command *const __start_commands[] __attribute__((weak));
extern const Command *const __stop_commands[] __attribute__((weak));

static void print_help(FILE *out)
{
    fputs("mprof-bpf profiles a stock, running Mono from outside, with eBPF.\n\n"
          "Usage:\n"
          "  mprof-bpf --pid PID [--duration TIME]   record, then print the summary\n"
          "  mprof-bpf COMMAND [OPTIONS]             see `mprof-bpf COMMAND --help`\n"
          "  mprof-bpf --version\n\n"
          "Commands:\n",
          out);
    for (const Command *const *command = __start_commands; command < __stop_commands; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nExamples:\n"
          "  sudo mprof-bpf --pid 1234 --duration 30\n"
          "  sudo mprof-bpf record -- mono app.exe\n"
          "  mprof-bpf report --folded | flamegraph.pl > cpu.svg\n",
          out);
}

static int run(const char *name, int argc, char **argv)
{
    for (const Command *const *command = __start_commands; command < __stop_commands; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        g_autoptr(GError) error = nullptr;
        int status = (*command)->run(*command, argc, argv, &error);
        if (!error)
            return status;
        if (error->domain != G_OPTION_ERROR) {
            command_notice("%s", error->message);
            return STATUS_FAILURE;
        }
        command_notice("%s; see `mprof-bpf %s --help`", error->message, name);
        return STATUS_USAGE;
    }
    command_notice("'%s' is not a command; see `mprof-bpf --help`", name);
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "");
    /* Left alone, glibc raises this at the first large free, and then keeps what we give back. */
    mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("mprof-bpf " MPROF_VERSION);
        return STATUS_OK;
    }
    /* With options and no command, record sees the program's name as argv[0] and summarises. */
    return argv[1][0] == '-' ? run("record", argc, argv) : run(argv[1], argc - 1, argv + 1);
}
