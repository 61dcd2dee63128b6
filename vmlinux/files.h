/* The kernel types that lead from a task to its descriptors and folders. */
#pragma once

#include "vmlinux/x86_64.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path f_path;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path root, pwd;
};

/* CO-RE ignores what follows the three underscores. */
struct task_struct___files {
    struct fs_struct *fs;
    struct files_struct *files;
};

#pragma clang attribute pop

#define AT_FDCWD (-100)
