#include "loader/likely_runtime.h"

#include "symres/descriptor.h"
#include "symres/proc.h"

#include <string.h>

enum {
    WORDS_SEARCHED = 12,
    SCRIPT_BYTES_SEARCHED = 16 << 10,
};

static Module *named_in_script(ModuleCache *modules, const char *path)
{
    char text[SCRIPT_BYTES_SEARCHED + 1] = "";
    g_auto(Descriptor) fd = proc_open_path(nullptr, path, nullptr);
    if (fd < 0 || read(fd, text, SCRIPT_BYTES_SEARCHED) < 0 || !g_str_has_prefix(text, "#!"))
        return nullptr;
    g_auto(GStrv) words = g_regex_split_simple("#.*|[\\s\"'=;]", text, G_REGEX_RAW, 0);
    Module *runtime = nullptr;
    for (char **word = words; *word && !runtime; word++)
        runtime = strchr(*word, '/') ? module_cache_open_runtime(modules, *word) : nullptr;
    return runtime;
}

Module *likely_runtime(ModuleCache *modules, const char *const *command)
{
    Module *runtime = nullptr;
    /* It may follow a word such as `env`. */
    for (size_t i = 0; command[i] && i < WORDS_SEARCHED && !runtime; i++)
        runtime = module_cache_open_runtime(modules, command[i]);
    g_autofree char *launcher = g_find_program_in_path(command[0]);
    if (!runtime && launcher)
        runtime = named_in_script(modules, launcher);
    if (!runtime && launcher) {
        g_autofree char *folder = g_path_get_dirname(launcher);
        g_autofree char *neighbour = g_build_filename(folder, "mono", nullptr);
        runtime = module_cache_open_runtime(modules, neighbour);
    }
    return runtime ? runtime : module_cache_open_runtime(modules, "mono");
}
