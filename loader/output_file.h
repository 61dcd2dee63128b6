/* Files that we write, perhaps as root, on behalf of the user who invoked us. */
#pragma once

#include <glib.h>

typedef struct OutputFile OutputFile;

/*
 * Opens `path` for writing, private to the invoking user. It follows no link that another user
 * planted. A file already there is left as it is until output_file_keep. A FIFO, a character
 * device, or a descriptor such as /dev/stdout is written in place.
 */
OutputFile *output_file_create(const char *path, GError **error);

/* The same for a new "APP-DATE-TIME.EXTENSION" in `folder`. Never replaces a file. */
OutputFile *output_file_create_default(const char *folder, const char *application,
                                       const char *extension, GError **error);

/* Whether that could work in `folder`, for a file whose name is not known yet. */
bool output_file_check_folder(const char *folder, GError **error);

int output_file_fd(const OutputFile *file);
const char *output_file_path(const OutputFile *file);

/* Puts the file under its name. Writing may go on. Without this, freeing leaves nothing behind. */
bool output_file_keep(OutputFile *file, GError **error);

void output_file_free(OutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)
