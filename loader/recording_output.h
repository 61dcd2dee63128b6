/* The file, or the series of files, that a session is recorded into. */
#pragma once

#include "loader/rotation.h"
#include "loader/session.h"

typedef struct RecordingOutput RecordingOutput;

/*
 * Fails now, before anything is recorded, if the file cannot be made. With no `path`, or with a
 * rotation, for which `path` is a folder, it is named after the application; or after `program` if
 * no Mono process shows up.
 */
RecordingOutput *recording_output_new(const char *path, const char *program, Rotation rotation,
                                      GError **error);

/* Leaves no file if nothing was written. */
void recording_output_free(RecordingOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingOutput, recording_output_free)

/* When the next flush is due, by clock_now. */
uint64_t recording_output_due(const RecordingOutput *output);

/* Writes what the session has gathered. The second stops the session and completes the file. */
bool recording_output_flush(RecordingOutput *output, Session *session, GError **error);
bool recording_output_finish(RecordingOutput *output, Session *session, GError **error);

/* The file, or the folder of a rotation. */
const char *recording_output_path(const RecordingOutput *output);
