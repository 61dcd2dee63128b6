#include "loader/output_file.h"

#include "loader/error.h"
#include "loader/invoking_user.h"
#include "symres/confined_path.h"
#include "symres/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    PRIVATE_MODE = 0600,
    MAX_LINKS = 40,              /* the kernel's MAXSYMLINKS */
    MAX_APPLICATION_LENGTH = 48, /* characters, so that a whole name fits in NAME_MAX bytes */
    MAX_FILES_PER_SECOND = 1000,
};

struct OutputFile {
    int fd;
    int folder;
    char *path;
    char *created;  /* the entry in `folder` that we made and that is not yet kept, or nullptr */
    char *replaces; /* the entry whose place it takes when kept, or nullptr */
};

static OutputFile *output_file_new(const char *path)
{
    OutputFile *file = g_new(OutputFile, 1);
    *file = (OutputFile){.fd = -1, .folder = -1, .path = g_strdup(path)};
    return file;
}

static bool cannot_write(const OutputFile *file, const char *reason, GError **error)
{
    return loader_fail(error, "cannot write %s: %s; choose another place with -o", file->path,
                       reason);
}

/* Someone who typed `sudo` does not expect to be denied, so this says as whom we were. */
static bool call_failed(const OutputFile *file, GError **error)
{
    int cause = errno;
    g_autofree char *denial =
        g_strdup_printf("%s for user %u", g_strerror(cause), invoking_user().uid);
    return cannot_write(file, cause == EACCES ? denial : g_strerror(cause), error);
}

static bool enter_folder(OutputFile *file, const char *folder, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    if (file->folder >= 0)
        close(file->folder);
    file->folder = confined_path_resolve(AT_FDCWD, folder, 0, true, &cause);
    return file->folder >= 0 || cannot_write(file, cause->message, error);
}

static bool create_entry(OutputFile *file, const char *name)
{
    file->fd = openat(file->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
    if (file->fd >= 0)
        file->created = g_strdup(name);
    return file->fd >= 0;
}

static bool create_hidden(OutputFile *file)
{
    g_autofree char *name = g_strdup_printf(".mprof-bpf-%08x", g_random_int());
    return create_entry(file, name);
}

static bool create_replacement(OutputFile *file, const char *name)
{
    file->replaces = g_strdup(name);
    return faccessat(file->folder, name, W_OK, AT_EACCESS) == 0 && create_hidden(file);
}

/* /dev/stdout and the shell's >(...) lead here. Opening them anew would lose the file position. */
static bool share_descriptor(OutputFile *file, const char *name)
{
    struct stat folder, descriptors;
    if (fstat(file->folder, &folder) < 0 || stat("/proc/self/fd", &descriptors) < 0 ||
        folder.st_dev != descriptors.st_dev || folder.st_ino != descriptors.st_ino)
        return false;
    int fd = strtol(name, nullptr, 10);
    if (fcntl(fd, F_GETFD) == 0) /* inherited: all that we open is close-on-exec */
        file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return file->fd >= 0;
}

/* Opens what `handle` found under `name`. If that is a link, says in `next` where it leads. */
static bool open_existing(OutputFile *file, int handle, const char *name, char **next,
                          GError **error)
{
    struct stat status;
    if (fstat(handle, &status) < 0)
        return call_failed(file, error);
    if (S_ISREG(status.st_mode))
        return create_replacement(file, name) || call_failed(file, error);
    if (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
        return cannot_write(file, "it is a folder or a disk", error);
    if (!S_ISCHR(status.st_mode) && !confined_path_trusts(status.st_uid))
        return cannot_write(file, "it is another user's link or pipe", error);

    if (!S_ISLNK(status.st_mode)) {
        g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", handle);
        file->fd = open(same_file, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else if (!share_descriptor(file, name)) {
        char target[PATH_MAX];
        ssize_t size = readlinkat(handle, "", target, sizeof target);
        *next = size > 0 ? g_strndup(target, size) : nullptr;
    }
    return file->fd >= 0 || *next || call_failed(file, error);
}

static bool open_path(OutputFile *file, const char *path, int links, GError **error)
{
    if (links > MAX_LINKS)
        return cannot_write(file, g_strerror(ELOOP), error);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *slash = strrchr(path, '/');
    const char *name = !slash ? path : slash[1] ? slash + 1 : ".";
    if (!enter_folder(file, folder, error))
        return false;
    g_auto(Descriptor) handle = openat(file->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return create_entry(file, name) || call_failed(file, error);

    g_autofree char *target = nullptr;
    if (!open_existing(file, handle, name, &target, error))
        return false;
    if (!target)
        return true;
    g_autofree char *next = g_build_filename(target[0] == '/' ? "/" : folder, target, nullptr);
    return open_path(file, next, links + 1, error);
}

OutputFile *output_file_create(const char *path, GError **error)
{
    g_autoptr(OutputFile) file = output_file_new(path);
    g_autoptr(UserAccess) access = user_access_begin(error);
    return access && open_path(file, path, 0, error) ? g_steal_pointer(&file) : nullptr;
}

/* The target chooses its name. Ours must not be a path, an option, hidden, or need quoting. */
static char *plain_name(const char *application)
{
    g_autofree char *valid = g_utf8_make_valid(application, -1);
    GString *name = g_string_new(nullptr);
    int length = 0;
    for (const char *at = valid; *at && length < MAX_APPLICATION_LENGTH;
         at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool alphanumeric = g_unichar_isalnum(character);
        if (alphanumeric || length) {
            g_string_append_unichar(name, alphanumeric || strchr(".-+", *at) ? character : '_');
            length++;
        }
    }
    return g_string_free(length ? name : g_string_assign(name, "profile"), false);
}

static bool create_unused(OutputFile *file, const char *folder, const char *stem,
                          const char *extension, GError **error)
{
    if (!enter_folder(file, folder, error))
        return false;
    for (int number = 1; number <= MAX_FILES_PER_SECOND; number++) {
        g_autofree char *name = number == 1 ? g_strdup_printf("%s.%s", stem, extension)
                                            : g_strdup_printf("%s_%d.%s", stem, number, extension);
        g_free(file->path);
        file->path = strcmp(folder, ".") ? g_build_filename(folder, name, nullptr) : g_strdup(name);
        if (create_entry(file, name))
            return true;
        if (errno != EEXIST)
            break;
    }
    return call_failed(file, error);
}

OutputFile *output_file_create_default(const char *folder, const char *application,
                                       const char *extension, GError **error)
{
    g_autofree char *name = plain_name(application);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *stem = g_strconcat(name, "-", time, nullptr);
    g_autoptr(OutputFile) file = output_file_new(folder);
    g_autoptr(UserAccess) access = user_access_begin(error);
    return access && create_unused(file, folder, stem, extension, error) ? g_steal_pointer(&file)
                                                                         : nullptr;
}

bool output_file_check_folder(const char *folder, GError **error)
{
    g_autoptr(OutputFile) file = output_file_new(folder);
    g_autoptr(UserAccess) access = user_access_begin(error);
    return access && enter_folder(file, folder, error) &&
           (create_hidden(file) || call_failed(file, error));
}

int output_file_fd(const OutputFile *file)
{
    return file->fd;
}

const char *output_file_path(const OutputFile *file)
{
    return file->path;
}

bool output_file_keep(OutputFile *file, GError **error)
{
    if (file->created && file->replaces) {
        g_autoptr(UserAccess) access = user_access_begin(error);
        if (!access)
            return false;
        if (renameat(file->folder, file->created, file->folder, file->replaces) < 0)
            return call_failed(file, error);
    }
    g_clear_pointer(&file->created, g_free);
    return true;
}

void output_file_free(OutputFile *file)
{
    if (!file)
        return;
    if (file->created)
        unlinkat(file->folder, file->created, 0);
    if (file->fd >= 0)
        close(file->fd);
    if (file->folder >= 0)
        close(file->folder);
    g_free(file->created);
    g_free(file->replaces);
    g_free(file->path);
    g_free(file);
}
