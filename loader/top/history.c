#include "loader/top/history.h"

#include "loader/output_file.h"
#include "reports/recording.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT_TIME (60 * NS_PER_SECOND)
/* Each part begins with every stack being sent anew, so they are not made shorter. */
#define PART_TIME (30 * NS_PER_SECOND)

typedef struct {
    int fd;
    uint64_t duration;
} Part;

struct History {
    GArray *parts;           /* oldest first */
    RecordingWriter *writer; /* of the last part, or nullptr if that is finished */
};

static void part_clear(void *part)
{
    close(((Part *)part)->fd);
}

History *history_new(void)
{
    History *history = g_new0(History, 1);
    history->parts = g_array_new(false, false, sizeof(Part));
    g_array_set_clear_func(history->parts, part_clear);
    return history;
}

void history_free(History *history)
{
    g_clear_pointer(&history->writer, recording_writer_free);
    g_array_unref(history->parts);
    g_free(history);
}

static bool open_part(History *history, GError **error)
{
    Part part = {.fd = memfd_create("history", MFD_CLOEXEC)};
    if (part.fd < 0)
        return loader_fail(error, "cannot keep samples in memory: %s", g_strerror(errno));
    g_array_append_val(history->parts, part);
    history->writer = recording_writer_new(part.fd, "the samples kept in memory");
    return true;
}

static void drop_old_parts(History *history)
{
    guint old = history->parts->len;
    for (uint64_t kept = 0; old && kept < KEPT_TIME;)
        kept += g_array_index(history->parts, Part, --old).duration;
    g_array_remove_range(history->parts, 0, old);
}

bool history_add_last(History *history, Session *session, GError **error)
{
    Profile *profile = session_recorder(session)->journal.profile;
    if ((!history->writer && !open_part(history, error)) ||
        !recording_writer_finish(history->writer, profile, error))
        return false;
    g_clear_pointer(&history->writer, recording_writer_free);
    Part *last = &g_array_index(history->parts, Part, history->parts->len - 1);
    last->duration = profile_info(profile)->duration;
    drop_old_parts(history);
    session_renew(session, true);
    return true;
}

bool history_add(History *history, Session *session, GError **error)
{
    Profile *profile = session_recorder(session)->journal.profile;
    if (profile_info(profile)->duration >= PART_TIME || session_is_large(session))
        return history_add_last(history, session, error);
    return (history->writer || open_part(history, error)) &&
           recording_writer_flush(history->writer, profile, error);
}

char *history_save(const History *history, const char *application, GError **error)
{
    g_auto(GStrv) paths = g_new0(char *, history->parts->len + 1);
    for (guint i = 0; i < history->parts->len; i++)
        paths[i] = g_strdup_printf("/proc/self/fd/%d", g_array_index(history->parts, Part, i).fd);
    g_autoptr(Profile) profile = profile_new();
    if (!recording_read_merged(profile, paths, error))
        return nullptr;
    g_autoptr(OutputFile) file = output_file_create_default(".", application, "mprof", error);
    if (!file)
        return nullptr;
    g_autoptr(RecordingWriter) writer =
        recording_writer_new(output_file_fd(file), output_file_path(file));
    if (!recording_writer_finish(writer, profile, error) || !output_file_keep(file, error))
        return nullptr;
    return g_strdup_printf("Saved the last %.0f s as %s", profile_info(profile)->duration / 1e9,
                           output_file_path(file));
}
