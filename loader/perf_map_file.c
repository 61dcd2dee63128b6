/*
 * While a process lives, tools read /tmp/perf-PID.map in its own root, under the pid that it knows
 * itself by. Once it has gone, perf can only try our /tmp and our pid for it. So a process in a
 * container gets both. Anyone may have left anything under either name: a new file is renamed over
 * it, which follows no link. perf ignores a map unless root or its own user owns it.
 */
#include "loader/perf_map_file.h"

#include "loader/error.h"
#include "loader/invoking_user.h"
#include "symres/confined_path.h"
#include "symres/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    /* Addresses help an attacker, so only root and the invoking user's group may read them. */
    MAP_MODE = 0640,
};

typedef struct {
    int folder; /* or -1 if the place is not used */
    char *name, *shown;
} Place;

struct PerfMapFile {
    Place places[2]; /* ours, and the process's */
};

static Place place_new(int root, const char *root_path, pid_t pid, uid_t user, GError **error)
{
    return (Place){
        .folder = confined_path_resolve(root, "/tmp", user, true, error),
        .name = g_strdup_printf("perf-%d.map", pid),
        .shown = g_strdup_printf("%s/tmp/perf-%d.map", root_path, pid),
    };
}

static bool same_folder(const Place *left, const Place *right)
{
    struct stat a, b;
    return fstat(left->folder, &a) == 0 && fstat(right->folder, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool has_map_open(const Proc *proc)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", proc_pid(proc));
    g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", proc_inner_pid(proc));
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, nullptr);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, nullptr);
        g_autofree char *target = g_file_read_link(link, nullptr);
        if (target && g_str_has_suffix(target, map))
            return true;
    }
    return false;
}

PerfMapFile *perf_map_file_new(const Proc *proc, GError **error)
{
    if (has_map_open(proc)) {
        g_set_error(error, LOADER_ERROR, 0,
                    "process %d writes /tmp/perf-%d.map itself, as with --jitmap, and would lose "
                    "it; restart it without that option, or choose another file with -o",
                    proc_pid(proc), proc_inner_pid(proc));
        return nullptr;
    }
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", proc_pid(proc));
    g_auto(Descriptor) root = open(root_path, O_PATH | O_CLOEXEC);
    g_autoptr(PerfMapFile) file = g_new(PerfMapFile, 1);
    Place *ours = &file->places[0], *its = &file->places[1];
    *ours = place_new(AT_FDCWD, "", proc_pid(proc), geteuid(), error);
    *its = place_new(root, root_path, proc_inner_pid(proc), proc_uid(proc), nullptr);

    /* In our own /tmp, its inner pid is either ours for it, or names some other process. */
    if (same_folder(ours, its)) {
        close(its->folder);
        its->folder = -1;
    }
    return ours->folder >= 0 ? g_steal_pointer(&file) : nullptr;
}

void perf_map_file_free(PerfMapFile *file)
{
    for (size_t i = 0; file && i < G_N_ELEMENTS(file->places); i++) {
        if (file->places[i].folder >= 0)
            close(file->places[i].folder);
        g_free(file->places[i].name);
        g_free(file->places[i].shown);
    }
    g_free(file);
}

/* Sets errno on failure. */
static bool replace(const Place *place, const char *text)
{
    g_autofree char *temporary = g_strdup_printf(".%s-%08x", place->name, g_random_int());
    g_auto(Descriptor) fd =
        openat(place->folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0)
        return false;
    if (dprintf(fd, "%s", text) >= 0 && fchown(fd, -1, invoking_user().gid) == 0 &&
        fchmod(fd, MAP_MODE) == 0 &&
        renameat(place->folder, temporary, place->folder, place->name) == 0)
        return true;
    int cause = errno;
    unlinkat(place->folder, temporary, 0);
    errno = cause;
    return false;
}

char *perf_map_file_write(const PerfMapFile *file, const char *text, GError **error)
{
    const Place *ours = &file->places[0], *its = &file->places[1];
    if (!replace(ours, text)) {
        g_set_error(error, LOADER_ERROR, 0, "cannot write %s: %s; choose another file with -o",
                    ours->shown, g_strerror(errno));
        return nullptr;
    }
    if (its->folder < 0)
        return g_strdup(ours->shown);
    /* A container is often read-only, and the tools then fall back on ours. */
    return replace(its, text) ? g_strdup_printf("%s and %s", ours->shown, its->shown)
                              : g_strdup_printf("%s, but not to %s: %s", ours->shown, its->shown,
                                                g_strerror(errno));
}
