#include "symres/module.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char vdso_name[] = "[vdso]";

enum {
    /* Each holds descriptors open, and a build or a script may run any number of programs. */
    MODULES_BETWEEN_TRIMS = 64,
};

struct Module {
    unsigned references;
    ElfFile *file;
    char *name;
    Proc *proc; /* the first to map it, in whose root its debug file is looked for */
    NativeSymbols *symbols;
    AotImage *aot_image;
    GError *aot_error;
    bool is_runtime;
    MonoBinary *binary;
    GError *binary_error;
    ProbeSites *probe_sites;
};

struct ModuleCache {
    GHashTable *modules; /* by the file's identity */
    unsigned added;
};

Module *module_ref(Module *module)
{
    module->references++;
    return module;
}

void module_unref(Module *module)
{
    if (--module->references)
        return;
    g_clear_pointer(&module->probe_sites, probe_sites_free);
    g_clear_pointer(&module->binary, mono_binary_free);
    g_clear_error(&module->binary_error);
    g_clear_pointer(&module->aot_image, aot_image_free);
    g_clear_error(&module->aot_error);
    native_symbols_free(module->symbols);
    g_clear_pointer(&module->proc, proc_free);
    elf_file_unref(module->file);
    g_free(module->name);
    g_free(module);
}

ModuleCache *module_cache_new(void)
{
    ModuleCache *cache = g_new0(ModuleCache, 1);
    cache->modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_unref);
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    g_hash_table_unref(cache->modules);
    g_free(cache);
}

static gboolean is_unused([[maybe_unused]] void *key, void *module, [[maybe_unused]] void *data)
{
    return ((Module *)module)->references == 1;
}

void module_cache_trim(ModuleCache *cache)
{
    g_hash_table_foreach_remove(cache->modules, is_unused, nullptr);
}

/* Takes `file`, which may be nullptr. */
static Module *add_module(ModuleCache *cache, const char *key, ElfFile *file, const Proc *proc)
{
    if (!file)
        return nullptr;
    if (++cache->added % MODULES_BETWEEN_TRIMS == 0)
        module_cache_trim(cache);
    Module *module = g_new0(Module, 1);
    module->references = 1;
    module->file = file;
    module->name = g_path_get_basename(elf_file_path(file));
    module->proc = proc ? proc_ref(proc) : nullptr;
    module->symbols = native_symbols_new(file, module->proc);
    module->aot_image = aot_image_detect(file) ? aot_image_open(file, &module->aot_error) : nullptr;
    module->is_runtime = mono_binary_detect(file);
    g_hash_table_insert(cache->modules, g_strdup(key), module);
    return module_ref(module);
}

Module *module_cache_open(ModuleCache *cache, int fd, const char *path, const Proc *proc)
{
    /* The time and size tell a file from what has since been copied over it. */
    struct stat status = {};
    (void)fstat(fd, &status);
    g_autofree char *key =
        g_strdup_printf("%lx %lx %lx %lx %lx", status.st_dev, status.st_ino, status.st_size,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    Module *module = g_hash_table_lookup(cache->modules, key);
    if (!module)
        return add_module(cache, key, elf_file_open(fd, path, nullptr), proc);
    close(fd);
    return module_ref(module);
}

Module *module_cache_open_runtime(ModuleCache *cache, const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    g_autofree char *real_path = path ? realpath(path, nullptr) : nullptr;
    int fd = real_path ? proc_open_path(nullptr, real_path, nullptr) : -1;
    g_autoptr(Module) module = fd < 0 ? nullptr : module_cache_open(cache, fd, real_path, nullptr);
    return module && module->is_runtime ? g_steal_pointer(&module) : nullptr;
}

Module *module_cache_open_vdso(ModuleCache *cache, size_t size)
{
    Module *module = g_hash_table_lookup(cache->modules, vdso_name);
    if (module)
        return module_ref(module);
    /* Our own copy is the same, and the target cannot have changed it. */
    g_autoptr(Memory) memory = memory_open_process(getpid(), nullptr);
    g_autofree void *image = g_try_malloc(size);
    if (!memory || !image || !memory_read(memory, getauxval(AT_SYSINFO_EHDR), image, size))
        return nullptr;
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&image), size);
    return add_module(cache, vdso_name, elf_file_from_bytes(bytes, vdso_name, nullptr), nullptr);
}

ElfFile *module_file(const Module *module)
{
    return module->file;
}

const char *module_name(const Module *module)
{
    return module->name;
}

NativeSymbols *module_symbols(const Module *module)
{
    return module->symbols;
}

AotImage *module_aot_image(const Module *module)
{
    return module->aot_image;
}

const char *module_problem(const Module *module)
{
    return module->aot_error ? module->aot_error->message : nullptr;
}

bool module_is_runtime(const Module *module)
{
    return module->is_runtime;
}

MonoBinary *module_binary(Module *module, GError **error)
{
    if (!module->binary && !module->binary_error)
        module->binary = mono_binary_open(module->file, &module->binary_error);
    if (!module->binary)
        g_propagate_error(error, g_error_copy(module->binary_error));
    return module->binary;
}

ProbeSites *module_probe_sites(Module *module)
{
    if (!module->probe_sites)
        module->probe_sites = probe_sites_new(module->file);
    return module->probe_sites;
}
