/*
 * Spells a folder by climbing the kernel's dentries. User space could not ask /proc in time: the
 * process may have changed folder, closed the descriptor or ended.
 */
#include "bpf/file_name.h"
#include "bpf/events.h"

struct climb {
    struct file_name *name;
    struct vfsmount *mount, *root_mount;
    struct dentry *dentry, *root;
};

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct file *descriptor_file(__u32 descriptor)
{
    struct task_struct *task = current_task();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = nullptr;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

/* No open descriptor is this high. */
GLOBAL_FUNCTION int file_descriptor_limit(void)
{
    struct task_struct *task = current_task();
    return BPF_CORE_READ(task, files, fdt, max_fds);
}

GLOBAL_FUNCTION int file_descriptor_is_open(__u32 descriptor)
{
    return descriptor_file(descriptor) != nullptr;
}

/* A path that cannot be read is left empty. */
GLOBAL_FUNCTION int file_name_read(struct file_name *name, __u64 path)
{
    if (!name)
        return 0;
    long size = bpf_probe_read_user_str(name->text, FILE_PATH_LIMIT, (void *)path);
    name->size = size > 0 ? size : 1;
    name->has_folder = false;
    return 0;
}

/* Gives 1 to end the climb. */
static long climb_step(__u32 turn, struct climb *climb)
{
    struct file_name *name = climb->name;
    struct dentry *dentry = climb->dentry;
    struct vfsmount *mounted = climb->mount;
    if (dentry == climb->root && mounted == climb->root_mount) {
        name->has_folder = true;
        return 1;
    }
    if (dentry == BPF_CORE_READ(mounted, mnt_root)) {
        __u64 offset = bpf_core_field_offset(struct mount, mnt);
        struct mount *mount = (struct mount *)((char *)mounted - offset);
        climb->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        climb->mount = (struct vfsmount *)((char *)BPF_CORE_READ(mount, mnt_parent) + offset);
        return climb->mount == mounted;
    }
    __u64 used = name->size;
    if (used >= FILE_NAME_LIMIT - FILE_PART_LIMIT)
        return 1;
    long size = bpf_probe_read_kernel_str(name->text + used, FILE_PART_LIMIT,
                                          BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return 1;
    name->size = used + size;
    climb->dentry = BPF_CORE_READ(dentry, d_parent);
    return climb->dentry == dentry;
}

/* Leaves `has_folder` unset for a folder outside the task's root, or one too deep to spell. */
GLOBAL_FUNCTION int file_name_add_folder(struct file_name *name, int descriptor)
{
    if (!name)
        return 0;
    struct task_struct *task = current_task();
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    struct path *start =
        descriptor == AT_FDCWD ? &folders->pwd : &descriptor_file(descriptor)->f_path;
    struct climb climb = {.name = name,
                          .mount = BPF_CORE_READ(start, mnt),
                          .dentry = BPF_CORE_READ(start, dentry),
                          .root_mount = BPF_CORE_READ(folders, root.mnt),
                          .root = BPF_CORE_READ(folders, root.dentry)};
    if (climb.dentry)
        bpf_loop(FILE_PATH_LIMIT, climb_step, &climb, 0);
    return 0;
}
