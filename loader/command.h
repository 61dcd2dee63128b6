/* A subcommand. Each file of loader/commands/ defines one with COMMAND. */
#pragma once

#include "loader/error.h"

enum {
    STATUS_OK,
    STATUS_FAILURE,
    STATUS_USAGE,
    STATUS_DEADLOCK,
};

typedef struct Command Command;

struct Command {
    const char *name;
    const char *arguments; /* for the usage line: "--pid PID" */
    const char *summary;   /* one line */
    const char *examples;  /* indented lines for the end of --help */
    /* Gives the exit status. If it sets `error`, main prints that and picks the status. */
    int (*run)(const Command *command, int argc, char **argv, GError **error);
};

#define COMMAND(id, ...)                                                                           \
    static const Command id##_command = {__VA_ARGS__};                                             \
    static const Command *const id##_entry __attribute__((used, section("commands"))) =            \
        &id##_command

/* Takes the options out of argv, and answers --help. Refuses more than `most` other arguments. */
bool command_parse(const Command *command, const GOptionEntry *options, int most, int *argc,
                   char ***argv, GError **error);

/* "30", "0.5", "30s", "250ms", "2m" or "1h", in nanoseconds. `option` is for the message. */
bool command_parse_duration(const char *option, const char *text, guint64 *ns, GError **error);

/* Prints "mprof-bpf: ..." as one line on standard error, safe for a terminal. */
void command_notice(const char *format, ...) G_GNUC_PRINTF(1, 2);
