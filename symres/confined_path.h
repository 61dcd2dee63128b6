/*
 * Opens files for reading, as root, in a tree that somebody else controls. Errors are
 * G_FILE_ERRORs.
 *
 * Opening has two steps, because merely opening a device or a FIFO can act or block: a path is
 * first resolved to an O_PATH handle, and the handle is opened once it is known to be harmless.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * A handle for `path`, or -1. Neither `..` nor a link leads out of the folder `root`;
 * AT_FDCWD there stands for our own root and working folder.
 * Links that root or we own are followed. A link of `user`'s is followed only to a file that
 * `user` owns, and anyone else's never. Unless `follow_last`, the last part may not be a link.
 */
int confined_path_resolve(int root, const char *path, uid_t user, bool follow_last, GError **error);

/* Whether `owner` is root or the user as whom we now open files. */
bool confined_path_trusts(uid_t owner);

/* Opens a handle for reading if it is a regular file with stored contents. `path` is for errors. */
int confined_path_open(int handle, const char *path, GError **error);

/* Says that `path` is not opened, with the G_FILE_ERROR for the errno value `code`. Gives -1. */
int confined_path_refuse(GError **error, const char *path, int code, const char *reason);
