#include "loader/sources/file_name.h"

#include <glib.h>
#include <string.h>

char *file_name_folder(const struct file_name *name)
{
    if (!name->has_folder)
        return nullptr;
    GString *folder = g_string_new(nullptr);
    for (size_t at = strlen(name->text) + 1; at < name->size; at += strlen(name->text + at) + 1)
        g_string_prepend_c(g_string_prepend(folder, name->text + at), '/');
    return g_string_free(folder->len ? folder : g_string_append_c(folder, '/'), FALSE);
}

char *file_name_absolute(const struct file_name *name)
{
    const char *path = name->text;
    g_autofree char *folder = *path && *path != '/' ? file_name_folder(name) : nullptr;
    return folder ? g_build_filename(folder, path, nullptr) : g_strdup(path);
}
