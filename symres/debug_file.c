/* libdwfl has this search too, but it would open the target's paths outside the target's root. */
#include "symres/debug_file.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    READ_SIZE = 65536,
    MAX_CHECKSUMMED_SIZE = 1 << 30,
};

typedef struct {
    const char *build_id; /* or nullptr, and then the checksum decides */
    uint32_t checksum;
    GPtrArray *paths;
} Search;

static bool has_checksum(int fd, uint32_t expected)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size > MAX_CHECKSUMMED_SIZE)
        return false;
    g_autofree uint8_t *buffer = g_malloc(READ_SIZE);
    uLong checksum = 0;
    ssize_t count;
    for (off_t at = 0; at < status.st_size && (count = pread(fd, buffer, READ_SIZE, at)) > 0;
         at += count)
        checksum = crc32(checksum, buffer, count);
    return checksum == expected;
}

/* Takes `fd`. */
static ElfFile *accept_candidate(const Search *search, int fd, const char *path)
{
    g_autoptr(ElfFile) file = fd < 0 ? nullptr : elf_file_open(fd, path, nullptr);
    AddressRange range;
    /* A debug link that has its owner's name leads to the stripped file first. */
    if (!file || !(elf_file_section(file, ".symtab", &range) ||
                   elf_file_section(file, ".debug_str", &range)))
        return nullptr;
    bool matches = search->build_id ? g_strcmp0(elf_file_build_id(file), search->build_id) == 0
                                    : has_checksum(fd, search->checksum);
    return matches ? g_steal_pointer(&file) : nullptr;
}

static ElfFile *search_root(const Search *search, const Proc *proc)
{
    ElfFile *found = nullptr;
    for (size_t i = 0; !found && i < search->paths->len; i++) {
        const char *path = search->paths->pdata[i];
        if (g_path_is_absolute(path))
            found = accept_candidate(search, proc_open_path(proc, path, nullptr), path);
    }
    return found;
}

/* libdebuginfod brings in libcurl and some thirty more libraries, so it is loaded only on demand.
 */
static ElfFile *download(const Search *search)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!search->build_id || !servers || !*servers)
        return nullptr;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return nullptr;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : nullptr;
    if (!client)
        return nullptr;
    g_autofree char *path = nullptr;
    int fd = find(client, search->build_id, 0, &path); /* a length of 0 means hex */
    end(client);
    return accept_candidate(search, fd, path);
}

static ElfFile *run_search(const Search *search, const Proc *proc)
{
    const char *id = search->build_id;
    if (id)
        g_ptr_array_insert(search->paths, 0,
                           g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    ElfFile *found = proc ? search_root(search, proc) : nullptr;
    if (!found)
        found = search_root(search, nullptr);
    return found ? found : download(search);
}

/* .gnu_debuglink holds a file name, padding to a multiple of four bytes, and that file's CRC-32. */
static void add_debug_link(Search *search, ElfFile *file)
{
    size_t size;
    const char *name = elf_file_section_data(file, ".gnu_debuglink", &size);
    if (size <= sizeof search->checksum || !memchr(name, '\0', size - sizeof search->checksum) ||
        strchr(name, '/'))
        return;
    memcpy(&search->checksum, name + size - sizeof search->checksum, sizeof search->checksum);
    g_autofree char *folder = g_path_get_dirname(elf_file_path(file));
    g_ptr_array_add(search->paths, g_build_filename(folder, name, nullptr));
    g_ptr_array_add(search->paths, g_build_filename(folder, ".debug", name, nullptr));
    g_ptr_array_add(search->paths, g_build_filename(DEBUG_ROOT, folder, name, nullptr));
    /* The kernel says /usr/lib where a package may have said /lib. */
    if (g_str_has_prefix(folder, "/usr/"))
        g_ptr_array_add(search->paths,
                        g_build_filename(DEBUG_ROOT, folder + strlen("/usr"), name, nullptr));
}

ElfFile *debug_file_find(ElfFile *file, const Proc *proc)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Search search = {.build_id = elf_file_build_id(file), .paths = paths};
    add_debug_link(&search, file);
    return run_search(&search, proc);
}

/* .gnu_debugaltlink holds a path and then that file's build id. */
ElfFile *debug_file_find_shared(ElfFile *file, const Proc *proc)
{
    size_t size;
    const char *path = elf_file_section_data(file, ".gnu_debugaltlink", &size);
    size_t used = path ? strnlen(path, size) + 1 : 0;
    g_autofree char *build_id = used < size ? elf_build_id_text(path + used, size - used) : nullptr;
    if (!build_id)
        return nullptr;
    g_autofree char *folder = g_path_get_dirname(elf_file_path(file));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths,
                    g_build_filename(g_path_is_absolute(path) ? "/" : folder, path, nullptr));
    return run_search(&(Search){.build_id = build_id, .paths = paths}, proc);
}
