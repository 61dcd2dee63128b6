/* Finds the file that a path would have named on Windows. */
#pragma once

#include "symres/proc.h"

/* Remembers folder listings, up to a fixed number of names in all. */
typedef struct WindowsPaths WindowsPaths;

WindowsPaths *windows_paths_new(void);
void windows_paths_free(WindowsPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowsPaths, windows_paths_free)

/*
 * The path, in the process's root, that differs from the absolute `asked` only by letter case,
 * backslashes or a drive letter. nullptr if there is none, if it is `asked` itself, or if it was
 * made after `asked_at` (as g_get_real_time). With `folder_only`, the last part need not exist, and
 * the answer is its folder. Folders are listed, and no other file is opened.
 */
char *windows_paths_find(WindowsPaths *paths, const Proc *proc, const char *asked, bool folder_only,
                         int64_t asked_at);
