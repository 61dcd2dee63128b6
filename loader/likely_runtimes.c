#include "loader/likely_runtimes.h"

#include "symres/descriptor.h"
#include "symres/proc.h"

#include <string.h>

enum {
    WORDS_SEARCHED = 12,
    SCRIPT_BYTES_SEARCHED = 16 << 10,
};

static bool add_if_runtime(GPtrArray *runtimes, ModuleCache *modules, const char *program)
{
    g_autoptr(Module) runtime = module_cache_open_runtime(modules, program);
    if (runtime && !g_ptr_array_find(runtimes, runtime, nullptr))
        g_ptr_array_add(runtimes, module_ref(runtime));
    return runtime;
}

static void add_named_in_script(GPtrArray *runtimes, ModuleCache *modules, const char *path)
{
    char text[SCRIPT_BYTES_SEARCHED + 1] = "";
    g_auto(Descriptor) fd = proc_open_path(nullptr, path, nullptr);
    if (fd < 0 || read(fd, text, SCRIPT_BYTES_SEARCHED) < 0 || !g_str_has_prefix(text, "#!"))
        return;
    g_auto(GStrv) words = g_regex_split_simple("#.*|[\\s\"'=;]", text, G_REGEX_RAW, 0);
    for (char **word = words; *word; word++)
        if (strchr(*word, '/'))
            add_if_runtime(runtimes, modules, *word);
}

GPtrArray *likely_runtimes(ModuleCache *modules, const char *const *command)
{
    GPtrArray *runtimes = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref);
    /* It may follow a word such as `env`. */
    for (size_t i = 0; command[i] && i < WORDS_SEARCHED; i++)
        if (add_if_runtime(runtimes, modules, command[i]))
            return runtimes;
    g_autofree char *launcher = g_find_program_in_path(command[0]);
    if (!launcher)
        return runtimes;
    add_named_in_script(runtimes, modules, launcher);
    g_autofree char *folder = g_path_get_dirname(launcher);
    g_autofree char *neighbour = g_build_filename(folder, "mono", nullptr);
    if (!add_if_runtime(runtimes, modules, neighbour))
        add_if_runtime(runtimes, modules, "mono");
    return runtimes;
}
