#include "symres/windows_path.h"

#include "symres/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_NAMES = 200000,
    MOST_STEPS = 1024,    /* of one search, which has to go back where names differ only in case */
    RELIST_FACTOR = 20,   /* a folder that keeps changing gets a twentieth of our time at most */
    CLOCK_TICK_US = 10000 /* files are stamped by a clock that may lag by this much */
};

typedef struct {
    dev_t device;
    ino_t inode;
    int64_t listed_at, took;
    GHashTable *spellings; /* by upper-case name, the names as "Data/DATA" */
} Listing;

struct WindowsPaths {
    GHashTable *listings;
    size_t names;
};

typedef struct {
    WindowsPaths *paths;
    const Proc *proc;
    int64_t asked_at;
    GString *found;
    unsigned steps;
} Search;

static guint listing_hash(const void *listing)
{
    return ((const Listing *)listing)->inode;
}

static gboolean listing_equal(const void *first, const void *second)
{
    const Listing *a = first, *b = second;
    return a->device == b->device && a->inode == b->inode;
}

static void listing_free(void *listing)
{
    g_hash_table_unref(((Listing *)listing)->spellings);
    g_free(listing);
}

WindowsPaths *windows_paths_new(void)
{
    WindowsPaths *paths = g_new0(WindowsPaths, 1);
    paths->listings = g_hash_table_new_full(listing_hash, listing_equal, listing_free, nullptr);
    return paths;
}

void windows_paths_free(WindowsPaths *paths)
{
    g_hash_table_unref(paths->listings);
    g_free(paths);
}

/* As NTFS compares names: one character at a time, so that ß is not SS, and in no locale. */
static char *upper_case(const char *name)
{
    if (g_str_is_ascii(name) || !g_utf8_validate(name, -1, nullptr))
        return g_ascii_strup(name, -1);
    GString *upper = g_string_new(nullptr);
    for (; *name; name = g_utf8_next_char(name))
        g_string_append_unichar(upper, g_unichar_toupper(g_utf8_get_char(name)));
    return g_string_free(upper, false);
}

static GHashTable *read_spellings(int handle)
{
    GHashTable *spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(Descriptor) fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? nullptr : fdopendir(fd);
    if (!folder)
        return spellings;
    g_steal_fd(&fd);
    const struct dirent *entry;
    for (size_t count = 0; count < MOST_NAMES && (entry = readdir(folder)); count++) {
        char *key = upper_case(entry->d_name);
        const char *others = g_hash_table_lookup(spellings, key);
        if (!others || strlen(others) < PATH_MAX)
            g_hash_table_insert(spellings, key, g_strjoin("/", entry->d_name, others, nullptr));
        else
            g_free(key);
    }
    closedir(folder);
    return spellings;
}

static bool is_fresh(const Listing *listing, const struct stat *folder, int64_t asked_at)
{
    int64_t changed = folder->st_ctim.tv_sec * G_USEC_PER_SEC + folder->st_ctim.tv_nsec / 1000;
    return asked_at < listing->listed_at || changed + CLOCK_TICK_US < listing->listed_at ||
           (listing->took > CLOCK_TICK_US / RELIST_FACTOR &&
            asked_at < listing->listed_at + RELIST_FACTOR * listing->took);
}

static const Listing *list_folder(Search *search, int handle)
{
    struct stat folder;
    if (handle < 0 || fstat(handle, &folder) < 0 || !S_ISDIR(folder.st_mode))
        return nullptr;
    WindowsPaths *paths = search->paths;
    Listing fresh = {folder.st_dev, folder.st_ino, .listed_at = g_get_real_time()};
    Listing *listing = g_hash_table_lookup(paths->listings, &fresh);
    if (listing && is_fresh(listing, &folder, search->asked_at))
        return listing;
    if (listing) {
        paths->names -= g_hash_table_size(listing->spellings);
        g_hash_table_remove(paths->listings, listing);
    }
    if (paths->names > MOST_NAMES / 2) {
        g_hash_table_remove_all(paths->listings);
        paths->names = 0;
    }
    fresh.spellings = read_spellings(handle);
    fresh.took = g_get_real_time() - fresh.listed_at;
    paths->names += g_hash_table_size(fresh.spellings);
    listing = g_memdup2(&fresh, sizeof fresh);
    g_hash_table_add(paths->listings, listing);
    return listing;
}

static int resolve_found(const Search *search)
{
    return proc_resolve_path(search->proc, search->found->len ? search->found->str : "/");
}

/* A program that looks for "Log", and then makes "log", has not missed it for its case. */
static bool existed_in_time(const Search *search, int handle)
{
    struct statx file;
    return statx(handle, "", AT_EMPTY_PATH, STATX_BTIME, &file) < 0 ||
           !(file.stx_mask & STATX_BTIME) ||
           file.stx_btime.tv_sec * G_USEC_PER_SEC + file.stx_btime.tv_nsec / 1000 <=
               search->asked_at;
}

static bool search_below(Search *search, int folder, char **parts);

/* Extends `found` by `name`, and then by the other parts. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_STEPS
static bool try_name(Search *search, const char *name, char **rest)
{
    if (++search->steps > MOST_STEPS)
        return false;
    size_t length = search->found->len;
    g_string_append(g_string_append_c(search->found, '/'), name);
    g_auto(Descriptor) handle = resolve_found(search);
    if (handle >= 0 && search_below(search, handle, rest))
        return true;
    g_string_truncate(search->found, length);
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool search_below(Search *search, int folder, char **parts)
{
    if (!*parts)
        return existed_in_time(search, folder);
    if (try_name(search, *parts, parts + 1))
        return true;
    const Listing *listing = list_folder(search, folder);
    g_autofree char *key = upper_case(*parts);
    const char *spellings = listing ? g_hash_table_lookup(listing->spellings, key) : nullptr;
    g_auto(GStrv) names = g_strsplit(spellings ? spellings : "", "/", 0);
    for (char **name = names; *name; name++)
        if (strcmp(*name, *parts) != 0 && try_name(search, *name, parts + 1))
            return true;
    return false;
}

/* Windows drops "." and ".." from the text, before it looks at any folder. */
static char *normalise(const char *path, bool folder_only)
{
    g_autofree char *rooted = g_strconcat("/./", path, nullptr); /* POSIX keeps a leading "//" */
    g_autofree char *whole = g_canonicalize_filename(rooted, nullptr);
    return folder_only ? g_path_get_dirname(whole) : g_steal_pointer(&whole);
}

static char *search_from_root(Search *search, const char *path, bool folder_only)
{
    g_autofree char *slashed = g_strdelimit(g_strdup(path), "\\", '/');
    g_autofree char *normal = normalise(slashed, folder_only);
    g_auto(GStrv) parts = g_strsplit(normal + 1, "/", 0);
    g_autoptr(GString) found = search->found = g_string_new(nullptr);
    g_auto(Descriptor) root = resolve_found(search);
    return root >= 0 && search_below(search, root, parts) ? g_strdup(found->len ? found->str : "/")
                                                          : nullptr;
}

/* Mono takes "C:\x" and "\x" as relative, and puts a folder before them. Gives the "\x". */
static const char *windows_root(const char *path)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        if (slash[1] == '\\')
            return slash + 1;
        if (g_ascii_isalpha(slash[1]) && slash[2] == ':' && (slash[3] == '\\' || slash[3] == '/'))
            return slash + 3;
    }
    return nullptr;
}

char *windows_paths_find(WindowsPaths *paths, const Proc *proc, const char *asked, bool folder_only,
                         int64_t asked_at)
{
    if (*asked != '/')
        return nullptr;
    Search search = {paths, proc, asked_at, nullptr, 0};
    g_autofree char *found = search_from_root(&search, asked, folder_only);
    if (!found && windows_root(asked))
        found = search_from_root(&search, windows_root(asked), folder_only);
    g_autofree char *as_asked = normalise(asked, folder_only);
    return found && strcmp(found, as_asked) != 0 ? g_steal_pointer(&found) : nullptr;
}
