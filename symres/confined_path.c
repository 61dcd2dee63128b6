#include "symres/confined_path.h"

#include "symres/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum {
    MAX_LINKS = 40, /* the kernel's MAXSYMLINKS */
    MAX_ATTEMPTS = 16,
};

/* File systems whose "regular files" are the kernel's controls, where a read can consume data. */
static const long KERNEL_INTERFACES[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC,
                                         TRACEFS_MAGIC};

int confined_path_refuse(GError **error, const char *path, int code, const char *reason)
{
    g_autofree char *printable = g_strescape(path, nullptr);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot open %s: %s", printable,
                reason ? reason : g_strerror(code));
    return -1;
}

/* A handle for `path` itself, even if it is a link. Fails with ELOOP on a link further up. */
static int handle_without_links(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                           .resolve =
                               RESOLVE_NO_SYMLINKS | (root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT)};
    int handle, attempts = 0;
    /* EAGAIN: a rename or a mount anywhere on the machine raced with a `..`. */
    do
        handle = syscall(SYS_openat2, root, path, &how, sizeof how);
    while (handle < 0 && errno == EAGAIN && ++attempts < MAX_ATTEMPTS);
    return handle;
}

/* A handle for the first link along `path`, with the length up to it, or else for its end. */
static int first_link_or_end(int root, const char *path, size_t *length)
{
    g_autofree char *prefix = g_strdup(path);
    for (;;) {
        int handle = handle_without_links(root, prefix);
        char *slash = strrchr(prefix, '/');
        if (handle >= 0 || errno != ELOOP || !slash) {
            *length = strlen(prefix);
            return handle;
        }
        *slash = '\0';
    }
}

/* Replaces the link that ends `length` bytes into `path` by what it holds. */
static bool expand_link(GString *path, size_t length, int link)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(link, "", target, sizeof target);
    if (size <= 0)
        return false;
    const char *slash = memrchr(path->str, '/', length);
    size_t kept = target[0] == '/' || !slash ? 0 : slash + 1 - path->str;
    g_string_erase(path, kept, length - kept);
    g_string_insert_len(path, kept, target, size);
    return true;
}

bool confined_path_trusts(uid_t owner)
{
    return owner == 0 ||
           owner == (uid_t)setfsuid(-1); /* an invalid id only reads the present one */
}

int confined_path_resolve(int root, const char *path, uid_t user, bool follow_last, GError **error)
{
    g_autoptr(GString) current = g_string_new(path);
    bool through_users_link = false;
    for (int links = 0; links <= MAX_LINKS; links++) {
        size_t length;
        struct stat status;
        g_auto(Descriptor) handle = first_link_or_end(root, current->str, &length);
        if (handle < 0 || fstat(handle, &status) < 0)
            return confined_path_refuse(error, path, errno, nullptr);

        bool last = length == current->len;
        if (!S_ISLNK(status.st_mode)) {
            if (!last)
                continue; /* the link was replaced while we looked */
            if (through_users_link && status.st_uid != user)
                return confined_path_refuse(error, path, EPERM, "it links to another user's file");
            return g_steal_fd(&handle);
        }
        if (last && !follow_last)
            return confined_path_refuse(error, path, EPERM, "it is a link");
        if (!confined_path_trusts(status.st_uid)) {
            if (status.st_uid != user)
                return confined_path_refuse(error, path, EPERM, "another user's link leads to it");
            through_users_link = true;
        }
        if (!expand_link(current, length, handle))
            return confined_path_refuse(error, path, errno, nullptr);
    }
    return confined_path_refuse(error, path, ELOOP, nullptr);
}

static bool has_stored_contents(int handle)
{
    struct stat status;
    struct statfs file_system;
    if (fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) || fstatfs(handle, &file_system) < 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(KERNEL_INTERFACES); i++)
        if (file_system.f_type == KERNEL_INTERFACES[i])
            return false;
    return true;
}

int confined_path_open(int handle, const char *path, GError **error)
{
    if (!has_stored_contents(handle))
        return confined_path_refuse(error, path, EINVAL, "it is not a regular file");
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, the holder of a lease on the file could make us wait. */
    int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? confined_path_refuse(error, path, errno, nullptr) : fd;
}
