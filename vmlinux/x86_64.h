/*
 * The kernel types that the BPF programs read. CO-RE finds each field in the running kernel.
 * scripts/generate-vmlinux writes this file from the list in vmlinux/fields.
 */
#pragma once

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <linux/types.h>
#include <stddef.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned int flags;
};

struct mm_struct {
    unsigned long start_stack;
};

struct thread_struct {
    unsigned long fsbase;
};

struct sched_entity {
    unsigned long long sum_exec_runtime;
};

struct task_struct {
    unsigned int __state;
    unsigned char on_cpu;
    unsigned long nvcsw;
    unsigned long nivcsw;
    unsigned long long start_time;
    struct sched_entity se;
    unsigned int flags;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct signal_struct *signal;
    char comm[16];
    struct thread_struct thread;
    struct fs_struct *fs;
    struct files_struct *files;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct qstr {
    unsigned char *name;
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
    struct path root;
    struct path pwd;
};

#pragma clang attribute pop

/* Macros, which BTF does not hold: from linux/sched.h, linux/sched/signal.h and linux/fcntl.h. */
#define PF_EXITING 0x4
#define SIGNAL_GROUP_EXIT 0x4
#define AT_FDCWD (-100)
