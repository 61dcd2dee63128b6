#include "loader/rotation.h"

#include "loader/invoking_user.h"
#include "loader/report_request.h"
#include "reports/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What follows the application's name in a part's, up to the extension. */
#define PART_SUFFIX "-\\d{8}-\\d{6}(_\\d+)?\\.rolling\\."

typedef struct {
    char *path, *part; /* several files may be of one part */
    gint64 written;
} PartFile;

static bool delete_file(const char *path, GError **error)
{
    g_autoptr(UserAccess) access = user_access_begin(error);
    if (access && unlink(path) != 0 && errno != ENOENT)
        return loader_fail(error, "cannot delete %s: %s", path, g_strerror(errno));
    return access;
}

/* pprof holds one event a file: STEM.rolling.cpu.pb.gz and so on. */
static bool convert(const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_new();
    Report report;
    if (!recording_read(profile, path, error) ||
        !report_prepare(&report, profile, &(ReportOptions){}, error))
        return false;
    report.options.one_event = true;
    g_autofree char *stem = g_strndup(path, strrchr(path, '.') - path);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        g_autofree char *output = g_strdup_printf("%s.%s.pb.gz", stem, event_name(event));
        ReportRequest request = {.format = format_from_name("pprof"), .output = output};
        report.options.event = event;
        if (profile_sample_count(profile, event) &&
            !report_request_write(&request, nullptr, &report, error))
            return false;
    }
    return delete_file(path, error);
}

static void part_file_clear(PartFile *file)
{
    g_free(file->path);
    g_free(file->part);
}

static int newest_first(const void *a, const void *b)
{
    gint64 first = ((const PartFile *)a)->written, second = ((const PartFile *)b)->written;
    return (first < second) - (first > second);
}

/* The files, of this run or an earlier one, that are named like the part at `path`. */
static GArray *list_siblings(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_auto(GStrv) halves = g_regex_split_simple(PART_SUFFIX "mprof$", name, 0, 0);
    g_autofree char *application = g_regex_escape_string(halves[0], -1);
    g_autofree char *pattern = g_strconcat("^", application, PART_SUFFIX, nullptr);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);

    GArray *files = g_array_new(false, false, sizeof(PartFile));
    g_array_set_clear_func(files, (GDestroyNotify)part_file_clear);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, nullptr);
    for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
        g_autoptr(GMatchInfo) match = nullptr;
        g_autofree char *sibling = g_build_filename(folder, entry, nullptr);
        struct stat status;
        if (!g_regex_match(regex, entry, 0, &match) || lstat(sibling, &status) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != invoking_user().uid)
            continue;
        PartFile file = {g_steal_pointer(&sibling), g_match_info_fetch(match, 0),
                         status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000};
        g_array_append_val(files, file);
    }
    g_array_sort(files, newest_first);
    return files;
}

static bool prune(const char *path, guint keep, GError **error)
{
    g_autoptr(GArray) files = list_siblings(path);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++) {
        const PartFile *file = &g_array_index(files, PartFile, i);
        if (g_hash_table_size(kept) < keep)
            g_hash_table_add(kept, file->part);
        else if (!g_hash_table_contains(kept, file->part) && !delete_file(file->path, error))
            return false;
    }
    return true;
}

bool rotation_finish_part(const Rotation *rotation, const char *path, GError **error)
{
    return (!rotation->pprof || convert(path, error)) &&
           (!rotation->keep || prune(path, rotation->keep, error));
}
