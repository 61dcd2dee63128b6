/* The system calls that take a path, and in which arguments. */
#pragma once

#include "bpf/file_syscalls_x86_64.h"

#define PATH_SYSCALLS (__NR_faccessat2 + 1)
#define PATHS_PER_SYSCALL 2
#define O_CREAT 0100

/* Arguments count from 1. With no `folder`, a relative path starts at the working folder. */
struct path_argument {
    __u8 path, folder;
    __u8 creates;    /* always */
    __u8 open_flags; /* or if this argument has O_CREAT */
};

static const struct path_argument path_arguments[PATH_SYSCALLS][PATHS_PER_SYSCALL] = {
    [__NR_open] = {{.path = 1, .open_flags = 2}},
    [__NR_openat] = {{.path = 2, .folder = 1, .open_flags = 3}},
    [__NR_openat2] = {{.path = 2, .folder = 1}},
    [__NR_creat] = {{.path = 1, .creates = true}},
    [__NR_stat] = {{.path = 1}},
    [__NR_lstat] = {{.path = 1}},
    [__NR_newfstatat] = {{.path = 2, .folder = 1}},
    [__NR_statx] = {{.path = 2, .folder = 1}},
    [__NR_statfs] = {{.path = 1}},
    [__NR_access] = {{.path = 1}},
    [__NR_faccessat] = {{.path = 2, .folder = 1}},
    [__NR_faccessat2] = {{.path = 2, .folder = 1}},
    [__NR_readlink] = {{.path = 1}},
    [__NR_readlinkat] = {{.path = 2, .folder = 1}},
    [__NR_chdir] = {{.path = 1}},
    [__NR_execve] = {{.path = 1}},
    [__NR_execveat] = {{.path = 2, .folder = 1}},
    [__NR_mkdir] = {{.path = 1, .creates = true}},
    [__NR_mkdirat] = {{.path = 2, .folder = 1, .creates = true}},
    [__NR_rmdir] = {{.path = 1}},
    [__NR_unlink] = {{.path = 1}},
    [__NR_unlinkat] = {{.path = 2, .folder = 1}},
    [__NR_rename] = {{.path = 1}, {.path = 2, .creates = true}},
    [__NR_renameat] = {{.path = 2, .folder = 1}, {.path = 4, .folder = 3, .creates = true}},
    [__NR_renameat2] = {{.path = 2, .folder = 1}, {.path = 4, .folder = 3, .creates = true}},
    [__NR_link] = {{.path = 1}, {.path = 2, .creates = true}},
    [__NR_linkat] = {{.path = 2, .folder = 1}, {.path = 4, .folder = 3, .creates = true}},
    [__NR_symlink] = {{.path = 2, .creates = true}},
    [__NR_symlinkat] = {{.path = 3, .folder = 2, .creates = true}},
    [__NR_truncate] = {{.path = 1}},
    [__NR_chmod] = {{.path = 1}},
    [__NR_fchmodat] = {{.path = 2, .folder = 1}},
    [__NR_chown] = {{.path = 1}},
    [__NR_lchown] = {{.path = 1}},
    [__NR_fchownat] = {{.path = 2, .folder = 1}},
    [__NR_utime] = {{.path = 1}},
    [__NR_utimes] = {{.path = 1}},
    [__NR_utimensat] = {{.path = 2, .folder = 1}},
    [__NR_inotify_add_watch] = {{.path = 2}},
};
