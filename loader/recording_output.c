#include "loader/recording_output.h"

#include "loader/output_file.h"
#include "reports/recording.h"

/* How long a launcher script may take to start Mono, and still have the file named after it. */
#define LONGEST_WAIT_FOR_NAME (10 * NS_PER_SECOND)

struct RecordingOutput {
    OutputFile *file;
    bool has_default_name;
    RecordingWriter *writer; /* NULL until the file has its name */
};

RecordingOutput *recording_output_new(const char *path, const char *program, GError **error)
{
    OutputFile *file = path ? output_file_create(path, error)
                            : output_file_create_default(".", program, "mprof", error);
    if (!file)
        return NULL;
    RecordingOutput *output = g_new(RecordingOutput, 1);
    *output = (RecordingOutput){.file = file, .has_default_name = !path};
    return output;
}

void recording_output_free(RecordingOutput *output)
{
    g_clear_pointer(&output->writer, recording_writer_free);
    g_clear_pointer(&output->file, output_file_free);
    g_free(output);
}

static bool begin_writing(RecordingOutput *output, const char *application, GError **error)
{
    if (output->writer)
        return true;
    if (output->has_default_name && application) {
        g_clear_pointer(&output->file, output_file_free);
        if (!(output->file = output_file_create_default(".", application, "mprof", error)))
            return false;
    }
    if (!output_file_keep(output->file, error))
        return false;
    output->writer =
        recording_writer_new(output_file_fd(output->file), output_file_path(output->file));
    return true;
}

bool recording_output_flush(RecordingOutput *output, Session *session, GError **error)
{
    Profile *profile = session_flush(session);
    const char *application = session_application(session);
    if (output->has_default_name && !application && session_recorder(session)->command &&
        profile_info(profile)->duration < LONGEST_WAIT_FOR_NAME)
        return true;
    if (!begin_writing(output, application, error) ||
        !recording_writer_flush(output->writer, profile, error))
        return false;
    if (session_is_large(session)) {
        session_renew(session, false);
        recording_writer_restart(output->writer);
    }
    return true;
}

bool recording_output_finish(RecordingOutput *output, Session *session, GError **error)
{
    Profile *profile = session_stop(session);
    if (!session_application(session))
        profile_add_notice(profile, "no process loaded Mono: only CPU and wall time were recorded, "
                                    "and generated code is named by a perf map or not at all");
    return begin_writing(output, session_application(session), error) &&
           recording_writer_finish(output->writer, profile, error);
}

const char *recording_output_path(const RecordingOutput *output)
{
    return output_file_path(output->file);
}
