#include "loader/command.h"

#include "reports/terminal_text.h"

#include <stdio.h>
#include <string.h>

bool command_parse(const Command *command, const GOptionEntry *options, int most, int *argc,
                   char ***argv, GError **error)
{
    g_autofree char *program = g_strconcat("mprof-bpf ", command->name, nullptr);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, nullptr);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, options, nullptr);
    if (!g_option_context_parse(context, argc, argv, error))
        return false;
    if (*argc - 1 > most)
        return usage_fail(error, "unexpected argument '%s'", (*argv)[most + 1]);
    return true;
}

bool command_parse_duration(const char *option, const char *text, guint64 *ns, GError **error)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}};
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double value = number * units[i].ns;
        if (suffix != text && !strcmp(suffix, units[i].suffix) && value >= 0 && value < 0x1p62) {
            *ns = value;
            return true;
        }
    }
    return usage_fail(error, "%s: '%s' is not a length of time such as 30, 0.5, 30s or 2m", option,
                      text);
}

void command_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_text_safe(message);
    fprintf(stderr, "mprof-bpf: %s\n", safe);
}
