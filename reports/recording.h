/* The *.mprof file. docs/recording-format.md describes it. */
#pragma once

#include "reports/profile.h"

typedef struct RecordingWriter RecordingWriter;

/* Borrows `fd`. `name` is for messages. */
RecordingWriter *recording_writer_new(int fd, const char *name);
void recording_writer_free(RecordingWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_writer_free)

/*
 * Appends what `profile` has gained since the last call, then drops its samples. Its start time
 * and frequency must be set by the first call.
 */
bool recording_writer_flush(RecordingWriter *writer, Profile *profile, GError **error);

/*
 * Says that later flushes come from another Profile of the same recording, with ids of its own.
 * That bounds the recorder's memory. Its info replaces the earlier one's, its losses add up, and
 * a reader joins threads and processes by pid, tid and start.
 */
void recording_writer_restart(RecordingWriter *writer);

/* The last flush, which marks the recording as whole. */
bool recording_writer_finish(RecordingWriter *writer, Profile *profile, GError **error);

/* Fills a new `profile`. A recording that is cut short is read as far as it goes, with a notice. */
bool recording_read(Profile *profile, const char *path, GError **error);

/*
 * The same for a nullptr-terminated list. They are laid on one clock, with the gaps between them
 * closed, and CPU samples are scaled to the highest frequency among them.
 */
bool recording_read_merged(Profile *profile, char *const *paths, GError **error);
