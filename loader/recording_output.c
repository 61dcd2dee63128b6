#include "loader/recording_output.h"

#include "loader/output_file.h"
#include "reports/recording.h"

/* A little under a second, so that no more than the last second is lost if we are killed. */
#define FLUSH_INTERVAL (950 * NS_PER_MS)
/* How long a launcher script may take to start Mono, and still have the file named after it. */
#define LONGEST_WAIT_FOR_NAME (10 * NS_PER_SECOND)

struct RecordingOutput {
    char *folder; /* nullptr if the user has named the file */
    char *program;
    Rotation rotation;
    OutputFile *file;
    RecordingWriter *writer; /* nullptr until the file has its name */
    uint64_t due;
};

static bool create_default(RecordingOutput *output, const char *application, GError **error)
{
    g_clear_pointer(&output->file, output_file_free);
    output->file =
        output_file_create_default(output->folder, application ? application : output->program,
                                   output->rotation.every ? ROTATION_MARK "mprof" : "mprof", error);
    return output->file;
}

RecordingOutput *recording_output_new(const char *path, const char *program, Rotation rotation,
                                      GError **error)
{
    g_autoptr(RecordingOutput) output = g_new(RecordingOutput, 1);
    *output = (RecordingOutput){.program = g_strdup(program), .rotation = rotation};
    if (path && !rotation.every) {
        output->file = output_file_create(path, error);
        return output->file ? g_steal_pointer(&output) : nullptr;
    }
    output->folder = g_strdup(path ? path : ".");
    return output_file_check_folder(output->folder, error) ? g_steal_pointer(&output) : nullptr;
}

void recording_output_free(RecordingOutput *output)
{
    g_clear_pointer(&output->writer, recording_writer_free);
    g_clear_pointer(&output->file, output_file_free);
    g_free(output->program);
    g_free(output->folder);
    g_free(output);
}

uint64_t recording_output_due(const RecordingOutput *output)
{
    return output->due;
}

static bool begin_writing(RecordingOutput *output, const Session *session, GError **error)
{
    if (output->writer)
        return true;
    if ((output->folder && !create_default(output, session_application(session), error)) ||
        !output_file_keep(output->file, error))
        return false;
    output->writer =
        recording_writer_new(output_file_fd(output->file), output_file_path(output->file));
    return true;
}

static bool complete(RecordingOutput *output, const Session *session, Profile *profile,
                     GError **error)
{
    if (!session_application(session))
        profile_add_notice(profile, "no process loaded Mono: only CPU and wall time were recorded, "
                                    "and generated code is named by a perf map or not at all");
    if (!begin_writing(output, session, error) ||
        !recording_writer_finish(output->writer, profile, error))
        return false;
    g_clear_pointer(&output->writer, recording_writer_free);
    return !output->rotation.every ||
           rotation_finish_part(&output->rotation, output_file_path(output->file), error);
}

static bool write_chunk(RecordingOutput *output, Session *session, Profile *profile, GError **error)
{
    if (output->folder && !session_application(session) &&
        profile_info(profile)->duration < LONGEST_WAIT_FOR_NAME)
        return true;
    if (!begin_writing(output, session, error) ||
        !recording_writer_flush(output->writer, profile, error))
        return false;
    if (session_is_large(session)) {
        session_renew(session, false);
        recording_writer_restart(output->writer);
    }
    return true;
}

bool recording_output_flush(RecordingOutput *output, Session *session, GError **error)
{
    uint64_t every = output->rotation.every;
    Profile *profile = session_flush(session);
    bool written;
    if (every && profile_info(profile)->duration >= every) {
        written = complete(output, session, profile, error);
        session_renew(session, true);
    } else {
        written = write_chunk(output, session, profile, error);
    }
    uint64_t part_end = every ? session_recorder(session)->journal.start + every : NEVER;
    output->due = MIN(clock_now() + FLUSH_INTERVAL, part_end);
    return written;
}

bool recording_output_finish(RecordingOutput *output, Session *session, GError **error)
{
    return complete(output, session, session_stop(session), error);
}

const char *recording_output_path(const RecordingOutput *output)
{
    return output->rotation.every ? output->folder : output_file_path(output->file);
}
