/*
 * A process as /proc shows it, and the only way to open its files. We are root and it is not
 * trusted, so paths resolve inside its own root, to regular files only, and never block.
 */
#pragma once

#include "symres/maps.h"

#include <sys/types.h>

typedef struct Proc Proc;

/* Holds the process's root open, so that its files can be opened after it has gone. */
Proc *proc_open(pid_t pid, GError **error);
Proc *proc_ref(const Proc *proc);
void proc_free(Proc *proc); /* drops a reference */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proc, proc_free)

pid_t proc_pid(const Proc *proc);
pid_t proc_inner_pid(const Proc *proc); /* as the process sees itself */
uid_t proc_uid(const Proc *proc);
int64_t proc_start_time(const Proc *proc); /* as g_get_real_time(), to a clock tick; 0 once gone */

/* These give nullptr once the process has gone. */
char *proc_read_file(const Proc *proc, const char *name, size_t *size); /* e.g. "task/7/stat" */
GStrv proc_read_command_line(const Proc *proc);
GStrv proc_peek_command_line(pid_t pid); /* without the cost of proc_open */
Maps *proc_read_maps(const Proc *proc);
GArray *proc_list_threads(const Proc *proc); /* of pid_t */

/* The very file that is mapped, even if its path now names another. A descriptor, or -1. */
int proc_open_mapped(const Proc *proc, const Mapping *mapping, GError **error);

/*
 * The file that the process would find at `path`. A descriptor, or -1 with a G_FILE_ERROR.
 * Links are followed as symres/confined_path.h says. A nullptr `proc` stands for our own root.
 */
int proc_open_path(const Proc *proc, const char *path, GError **error);

/* The same for a file in a shared folder: it must be the process's user's or root's, and no link.
 */
int proc_open_own_file(const Proc *proc, const char *path, GError **error);

/* An O_PATH handle for whatever the process would find at `path`, folders included; or -1. */
int proc_resolve_path(const Proc *proc, const char *path);
