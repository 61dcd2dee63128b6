#include "loader/record_request.h"

#include <string.h>

void record_request_clear(RecordRequest *request)
{
    session_arguments_clear(&request->arguments);
    g_free(request->name);
    g_free(request->output);
    g_free(request->user);
}

/* Cuts argv at `--`, and gives the command after it, or nullptr. */
static const char *const *split_command(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (!strcmp(argv[i], "--")) {
            *argc = i;
            argv[i] = nullptr;
            return argv[i + 1] ? (const char *const *)argv + i + 1 : nullptr;
        }
    }
    return nullptr;
}

static bool check_rotation(Rotation *rotation, const char *every, const char *format,
                           GError **error)
{
    if (!every)
        return (!rotation->keep && !format) ||
               usage_fail(error, "--keep and --format go with --every");
    if (!command_parse_duration("--every", every, &rotation->every, error))
        return false;
    if (rotation->every < NS_PER_SECOND)
        return usage_fail(error, "--every must be a second or more");
    if (rotation->keep < 0)
        return usage_fail(error, "--keep must be a number of recordings");
    rotation->pprof = !g_strcmp0(format, "pprof");
    return !format || rotation->pprof || !strcmp(format, "mprof") ||
           usage_fail(error, "--format: '%s' is neither mprof nor pprof", format);
}

static bool check_duration(const char *text, guint64 *duration, GError **error)
{
    return !text || (command_parse_duration("--duration", text, duration, error) &&
                     (*duration || usage_fail(error, "--duration must be more than 0")));
}

bool record_request_parse(RecordRequest *request, const Command *command, int argc, char **argv,
                          GError **error)
{
    g_autofree char *duration = nullptr, *every = nullptr, *format = nullptr;
    const GOptionEntry own[] = {
        {"name", 0, 0, G_OPTION_ARG_STRING, &request->name,
         "Attach to the applications of this name, also after restarts", "PATTERN"},
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &duration,
         "Stop after this long: 30, 0.5, 30s, 2m", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "The file to write (APP-DATE-TIME.mprof); with --every, the folder", "FILE"},
        {"every", 0, 0, G_OPTION_ARG_STRING, &every, "Start a new file this often", "TIME"},
        {"keep", 0, 0, G_OPTION_ARG_INT, &request->rotation.keep,
         "With --every, delete all but the newest N", "N"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "With --every: mprof or pprof", "FORMAT"},
        {"user", 0, 0, G_OPTION_ARG_STRING, &request->user,
         "Run the command as this user, not the invoking one", "USER"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &request->quiet, "No progress or status", nullptr},
        {},
    };
    const char *const *program = split_command(&argc, argv);
    g_autofree GOptionEntry *entries = session_arguments_entries(&request->arguments, own);
    if (!command_parse(command, entries, G_MAXINT, &argc, &argv, error) ||
        !session_arguments_check(&request->arguments, &request->options, error))
        return false;
    request->options.command = program;
    if (argc > 1)
        return usage_fail(error, "unexpected argument '%s': put -- before a command to run",
                          argv[1]);
    if (!!program + !!request->arguments.pid + !!request->name != 1)
        return usage_fail(error, "give one of --pid PID, --name PATTERN and -- COMMAND");
    if (request->user && !program)
        return usage_fail(error, "--user is for a command that is launched");
    if (!check_duration(duration, &request->duration, error))
        return false;
    request->options.planned = program ? 0 : request->duration; /* a program may end sooner */
    return check_rotation(&request->rotation, every, format, error);
}
