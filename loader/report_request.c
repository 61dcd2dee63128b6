#include "loader/report_request.h"

#include "loader/output_file.h"
#include "reports/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    OUTPUT_BUFFER_SIZE = 256 * 1024
};

/* The options that need more than storing. */
typedef struct {
    char *event, *format, *by, *from, *to;
    gboolean folded, threads, absolute;
} Words;

static void words_clear(Words *words)
{
    g_free(words->event);
    g_free(words->format);
    g_free(words->by);
    g_free(words->from);
    g_free(words->to);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static bool choose_format(ReportRequest *request, const Words *words, bool diff, GError **error)
{
    g_autofree char *formats = format_list(diff);
    const char *name = words->folded ? "folded" : words->format;
    if (words->format && strcmp(name, words->format) != 0)
        return usage_fail(error, "--folded and --format %s contradict each other", words->format);
    if (request->output && g_str_has_suffix(request->output, ".mprof"))
        return usage_fail(error, "-o names the report, and %s is the name of a recording",
                          request->output);
    if (name)
        request->format = format_from_name(name);
    else if (request->output && strchr(basename(request->output), '.'))
        request->format = format_from_path(request->output);
    else
        request->format = format_from_name("text");
    if (!request->format && !name)
        return usage_fail(error,
                          "no format goes by the extension of %s; add --format with one of %s",
                          request->output, formats);
    if (!request->format || (diff && !request->format->write_diff))
        return usage_fail(error, "the format '%s' is not one of %s",
                          name ? name : request->format->name, formats);
    if (request->format->binary && !request->output && isatty(STDOUT_FILENO))
        return usage_fail(error, "%s is binary; add -o FILE", request->format->name);
    return true;
}

static bool choose_event(ReportOptions *options, const Format *format, const char *name,
                         GError **error)
{
    if (name && format->event && strcmp(name, format->event) != 0)
        return usage_fail(error, "%s holds only %s, not %s", format->name, format->event, name);
    name = name ? name : format->event;
    if (!name && options->holders)
        name = event_name(EVENT_HEAP);
    options->one_event = name;
    if (name && !event_from_name(name, &options->event)) {
        g_autofree char *events = event_list(G_MAXUINT32);
        return usage_fail(error, "-e: '%s' is not one of %s", name, events);
    }
    if (options->holders && options->event != EVENT_HEAP)
        return usage_fail(error, "--holders is for the heap, not for %s", name);
    return true;
}

static bool choose_range(ReportOptions *options, const Words *words, GError **error)
{
    if ((words->from && !command_parse_duration("--from", words->from, &options->from, error)) ||
        (words->to && !command_parse_duration("--to", words->to, &options->to, error)))
        return false;
    return !words->to || options->to > options->from ||
           usage_fail(error, "--to must be later than --from");
}

static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool report_request_parse(ReportRequest *request, const Command *command, bool diff, int *argc,
                          char ***argv, GError **error)
{
    ReportOptions *options = &request->options;
    g_auto(Words) words = {};
    g_autofree char *formats = format_list(diff);
    /* Names are taken as file names, which GLib leaves alone whatever the locale. */
    const GOptionArg text = G_OPTION_ARG_FILENAME, texts = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"event", 'e', 0, text, &words.event, "Show one event, in depth", "EVENT"},
        {"format", 0, 0, text, &words.format, formats, "FORMAT"},
        {"folded", 0, 0, G_OPTION_ARG_NONE, &words.folded, "Short for --format folded", nullptr},
        {"output", 'o', 0, text, &request->output, "Write here; the extension sets the format",
         "FILE"},
        {"by", 0, 0, text, &words.by, "method, line, class, namespace, assembly, thread, process",
         "WHAT"},
        {"threads", 0, 0, G_OPTION_ARG_NONE, &words.threads, "Add the thread as the root frame",
         nullptr},
        {"thread", 0, 0, texts, &options->thread, "Only these threads", "NAME|TID"},
        {"process", 0, 0, texts, &options->process, "Only these processes", "NAME|PID"},
        {"include", 0, 0, texts, &options->include, "Only stacks with such a frame", "PATTERN"},
        {"exclude", 0, 0, texts, &options->exclude, "No stacks with such a frame", "PATTERN"},
        {"from", 0, 0, text, &words.from, "Start this far into the recording", "TIME"},
        {"to", 0, 0, text, &words.to, "Stop this far into the recording", "TIME"},
        {"rows", 'n', 0, G_OPTION_ARG_INT, &options->rows, "Rows in each table", "N"},
        {"library", 0, 0, texts, &options->libraries,
         "Blame the callers of these assemblies or methods", "PATTERN"},
        diff ? (GOptionEntry){"absolute", 0, 0, G_OPTION_ARG_NONE, &words.absolute,
                              "Compare totals, for two runs of the same work", nullptr}
             : (GOptionEntry){"holders", 0, 0, text, &options->holders,
                              "Show what holds this class in a heap snapshot", "CLASS"},
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(command, entries, diff ? 2 : G_MAXINT, argc, argv, error))
        return false;
    if (words.by && !grouping_from_name(words.by, &options->by))
        return usage_fail(error,
                          "--by: '%s' is not one of method, line, class, namespace, assembly, "
                          "thread, process",
                          words.by);
    if (options->rows < 0)
        return usage_fail(error, "--rows must be positive");
    if (!g_strcmp0(request->output, "-"))
        g_clear_pointer(&request->output, g_free);
    options->threads = words.threads;
    options->absolute = words.absolute;
    options->without_ids = diff;
    options->width = request->output ? 0 : terminal_width();
    return choose_format(request, &words, diff, error) && choose_range(options, &words, error) &&
           choose_event(options, request->format, words.event, error);
}

void report_request_clear(ReportRequest *request)
{
    g_strfreev(request->options.thread);
    g_strfreev(request->options.process);
    g_strfreev(request->options.include);
    g_strfreev(request->options.exclude);
    g_strfreev(request->options.libraries);
    g_free(request->options.holders);
    g_free(request->output);
}

/* Formats with no place for notices leave them to standard error. */
static void print_notices(const Report *report)
{
    size_t count;
    const StringId *notices = profile_notices(report->profile, &count);
    for (size_t i = 0; i < count; i++)
        command_notice("%s", profile_string(report->profile, notices[i]));
}

bool report_request_write(const ReportRequest *request, const Report *before, const Report *report,
                          GError **error)
{
    const char *name = request->output ? request->output : "standard output";
    g_autoptr(OutputFile) file = request->output ? output_file_create(name, error) : nullptr;
    if (request->output && !file)
        return false;
    int fd = dup(file ? output_file_fd(file) : STDOUT_FILENO);
    FILE *out = fd < 0 ? nullptr : fdopen(fd, "w");
    if (!out)
        return loader_fail(error, "cannot write %s: %s", name, g_strerror(errno));
    g_autofree char *buffer = g_malloc(OUTPUT_BUFFER_SIZE);
    setvbuf(out, buffer, _IOFBF, OUTPUT_BUFFER_SIZE);
    const Format *format = request->format;

    bool made =
        before ? format->write_diff(before, report, out, error) : format->write(report, out, error);
    if (!format->shows_notices && before)
        print_notices(before);
    if (!format->shows_notices)
        print_notices(report);
    bool failed = ferror(out);
    if ((fclose(out) != 0 || failed) && made)
        return loader_fail(error, "cannot write %s: %s", name, g_strerror(errno));
    return made && (!file || output_file_keep(file, error));
}

bool report_request_summarise(const char *path, GError **error)
{
    ReportRequest request = {{.width = terminal_width()}, .format = format_from_name("text")};
    g_autoptr(Profile) profile = profile_new();
    Report report;
    return recording_read(profile, path, error) &&
           report_prepare(&report, profile, &request.options, error) &&
           report_request_write(&request, nullptr, &report, error);
}
