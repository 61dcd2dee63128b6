#include "symres/proc.h"

#include "symres/confined_path.h"
#include "symres/descriptor.h"
#include "symres/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    READ_SIZE = 16384,
    START_TIME_FIELD = 19, /* of /proc/PID/stat, counted from the one after the name */
};

struct Proc {
    pid_t pid, inner_pid;
    uid_t uid;
    int folder; /* /proc/PID, which never comes to mean a later process with the same number */
    int root;
};

static int64_t microseconds(struct timespec time)
{
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

/* Files in /proc have no size, so they are read to their end. */
static char *read_to_end(int folder, const char *name, size_t *size)
{
    g_auto(Descriptor) fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);
    char buffer[READ_SIZE];
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0)
        g_string_append_len(text, buffer, count);
    if (count < 0)
        return nullptr;
    if (size)
        *size = text->len;
    return g_string_free(g_steal_pointer(&text), false);
}

/* The last number on a line of /proc/PID/status. */
static unsigned long status_field(const char *status, const char *label, unsigned long absent)
{
    const char *line = strstr(status, label);
    const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : nullptr;
    return tab ? strtoul(tab + 1, nullptr, 10) : absent;
}

static void explain_open_failure(pid_t pid, GError **error)
{
    if (errno == ENOENT || errno == ESRCH)
        g_set_error(error, SYMRES_ERROR, 0,
                    "there is no running process %d: check the pid, e.g. with `pgrep -a mono`",
                    pid);
    else
        g_set_error(error, SYMRES_ERROR, 0, "cannot inspect process %d: %s; run with sudo", pid,
                    g_strerror(errno));
}

Proc *proc_open(pid_t pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    g_auto(Descriptor) folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(Descriptor) root = folder < 0 ? -1 : openat(folder, "root", O_PATH | O_CLOEXEC);
    g_autofree char *status = root < 0 ? nullptr : read_to_end(folder, "status", nullptr);
    if (!status) {
        explain_open_failure(pid, error);
        return nullptr;
    }
    Proc *proc = g_rc_box_new(Proc);
    *proc = (Proc){
        .pid = pid,
        .inner_pid = status_field(status, "\nNStgid:", pid),
        .uid = status_field(status, "\nUid:", 0), /* the one that its new files get */
        .folder = g_steal_fd(&folder),
        .root = g_steal_fd(&root),
    };
    return proc;
}

Proc *proc_ref(const Proc *proc)
{
    return g_rc_box_acquire((Proc *)proc);
}

static void clear(void *data)
{
    const Proc *proc = data;
    close(proc->folder);
    close(proc->root);
}

void proc_free(Proc *proc)
{
    if (proc)
        g_rc_box_release_full(proc, clear);
}

pid_t proc_pid(const Proc *proc)
{
    return proc->pid;
}

pid_t proc_inner_pid(const Proc *proc)
{
    return proc->inner_pid;
}

uid_t proc_uid(const Proc *proc)
{
    return proc->uid;
}

char *proc_read_file(const Proc *proc, const char *name, size_t *size)
{
    return read_to_end(proc->folder, name, size);
}

int64_t proc_start_time(const Proc *proc)
{
    g_autofree char *text = proc_read_file(proc, "stat", nullptr);
    const char *name_end = text ? strrchr(text, ')') : nullptr;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + strlen(") ") : "", " ", -1);
    struct timespec uptime;
    if (g_strv_length(fields) <= START_TIME_FIELD || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
        return 0;
    int64_t ticks = g_ascii_strtoll(fields[START_TIME_FIELD], nullptr, 10);
    return g_get_real_time() - microseconds(uptime) + ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

static GStrv read_command_line(int folder, const char *name)
{
    size_t size;
    g_autofree char *text = read_to_end(folder, name, &size);
    if (!text || !size)
        return nullptr;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

GStrv proc_read_command_line(const Proc *proc)
{
    return read_command_line(proc->folder, "cmdline");
}

GStrv proc_peek_command_line(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    return read_command_line(AT_FDCWD, path);
}

static Maps *read_maps(int folder, const char *name)
{
    size_t size;
    g_autofree char *text = read_to_end(folder, name, &size);
    return text && size ? maps_parse(text, size) : nullptr;
}

/* Where the link `name` in /proc/PID leads, from our root or from that of its mount namespace. */
static char *read_link(const Proc *proc, const char *name)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(proc->folder, name, target, sizeof target);
    return size > 0 ? g_strndup(target, size) : nullptr;
}

Maps *proc_read_maps(const Proc *proc)
{
    Maps *maps = read_maps(proc->folder, "maps");
    g_autofree char *root = read_link(proc, "root");
    if (maps && root)
        maps_strip_root(maps, root);
    return maps;
}

GArray *proc_list_threads(const Proc *proc)
{
    struct dirent **entries;
    int count = scandirat(proc->folder, "task", &entries, nullptr, nullptr);
    if (count < 0)
        return nullptr;
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(pid_t));
    for (int i = 0; i < count; i++) {
        pid_t thread = strtol(entries[i]->d_name, nullptr, 10);
        if (thread > 0)
            g_array_append_val(threads, thread);
        free(entries[i]);
    }
    free(entries);
    return threads->len ? g_steal_pointer(&threads) : nullptr;
}

static char *absolute_path(const Proc *proc, const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *root = read_link(proc, "root");
    g_autofree char *folder = read_link(proc, "cwd");
    if (!root || !folder || !g_str_has_prefix(folder, root))
        return nullptr;
    return g_build_filename("/", folder + strlen(root), path, nullptr);
}

static int resolve(const Proc *proc, const char *path, bool follow_last, GError **error)
{
    if (!proc)
        return confined_path_resolve(AT_FDCWD, path, geteuid(), follow_last, error);
    /* A process may change its root; the last one that we saw serves once it has gone. */
    g_auto(Descriptor) root = openat(proc->folder, "root", O_PATH | O_CLOEXEC);
    if (root >= 0)
        dup3(root, proc->root, O_CLOEXEC);
    g_autofree char *absolute = absolute_path(proc, path);
    if (!absolute)
        return confined_path_refuse(error, path, ENOENT, "the working folder is unknown");
    return confined_path_resolve(proc->root, absolute, proc->uid, follow_last, error);
}

int proc_resolve_path(const Proc *proc, const char *path)
{
    return resolve(proc, path, true, nullptr);
}

int proc_open_path(const Proc *proc, const char *path, GError **error)
{
    g_auto(Descriptor) handle = resolve(proc, path, true, error);
    return handle < 0 ? -1 : confined_path_open(handle, path, error);
}

int proc_open_own_file(const Proc *proc, const char *path, GError **error)
{
    g_auto(Descriptor) handle = resolve(proc, path, false, error);
    struct stat status;
    if (handle < 0)
        return -1;
    if (fstat(handle, &status) < 0)
        return confined_path_refuse(error, path, errno, nullptr);
    if (status.st_uid != proc->uid && status.st_uid != 0)
        return confined_path_refuse(error, path, EPERM, "it belongs to another user");
    if (S_ISREG(status.st_mode) && status.st_nlink > 1)
        return confined_path_refuse(error, path, EPERM, "it is a hard link");
    return confined_path_open(handle, path, error);
}

/*
 * On overlayfs and btrfs, stat and the maps give different numbers for one file. Mapping it
 * ourselves, never to be touched, shows what the maps call it.
 */
static bool maps_as(int fd, const Mapping *mapping)
{
    void *page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    g_autoptr(Maps) maps = read_maps(AT_FDCWD, "/proc/self/maps");
    munmap(page, 1);
    const Mapping *ours = maps ? maps_find(maps, (uintptr_t)page) : nullptr;
    return ours && ours->device == mapping->device && ours->inode == mapping->inode;
}

static bool has_mapped_inode(int fd, const Mapping *mapping)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    return (status.st_dev == mapping->device && status.st_ino == mapping->inode) ||
           maps_as(fd, mapping);
}

/* Once nothing maps a file, it can be rewritten, or its inode's number given to a new one. */
static bool changed_since_listed(int fd, const Mapping *mapping)
{
    struct stat status;
    return fstat(fd, &status) < 0 || (mapping->listed_at && status.st_ctim.tv_sec * G_USEC_PER_SEC +
                                                                    status.st_ctim.tv_nsec / 1000 >
                                                                mapping->listed_at);
}

/* Needs CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN, and a mapping that still has these bounds. */
static int open_through_map_files(const Proc *proc, const Mapping *mapping)
{
    g_autofree char *name =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    g_auto(Descriptor) handle = openat(proc->folder, name, O_PATH | O_CLOEXEC);
    g_auto(Descriptor) fd = handle < 0 ? -1 : confined_path_open(handle, name, nullptr);
    return fd >= 0 && has_mapped_inode(fd, mapping) ? g_steal_fd(&fd) : -1;
}

int proc_open_mapped(const Proc *proc, const Mapping *mapping, GError **error)
{
    if (!mapping->inode)
        return confined_path_refuse(error, mapping->path, ENOENT, "no file is mapped there");
    g_auto(Descriptor) fd = open_through_map_files(proc, mapping);
    if (fd >= 0)
        return g_steal_fd(&fd);

    fd = proc_open_path(proc, mapping->path, error);
    if (fd < 0)
        return -1;
    if (mapping->deleted || !has_mapped_inode(fd, mapping) || changed_since_listed(fd, mapping))
        return confined_path_refuse(error, mapping->path, ESTALE,
                                    "it was replaced after the process loaded it");
    return g_steal_fd(&fd);
}
