#include "symres/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

static const char DELETED_SUFFIX[] = " (deleted)";

struct Maps {
    GArray *mappings;
    char *text; /* the paths point into it */
};

/* Reads a number and the separator that must follow it. */
static bool take_number(char **cursor, unsigned base, char separator, uint64_t *value)
{
    char *end;
    if (!g_ascii_isxdigit(**cursor))
        return false;
    *value = g_ascii_strtoull(*cursor, &end, base);
    if (*end != separator && *end != '\0')
        return false;
    *cursor = *end ? end + 1 : end;
    return true;
}

static bool take_permissions(char **cursor, Mapping *mapping)
{
    const size_t length = strlen("rwxp ");
    if (strnlen(*cursor, length) < length)
        return false;
    mapping->readable = (*cursor)[0] == 'r';
    mapping->writable = (*cursor)[1] == 'w';
    mapping->executable = (*cursor)[2] == 'x';
    *cursor += length;
    return true;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *line, Mapping *mapping)
{
    uint64_t major, minor;
    if (!take_number(&line, 16, '-', &mapping->start) ||
        !take_number(&line, 16, ' ', &mapping->end) || !take_permissions(&line, mapping) ||
        !take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &mapping->inode))
        return false;
    mapping->device = makedev(major, minor);

    line += strspn(line, " ");
    mapping->deleted = g_str_has_suffix(line, DELETED_SUFFIX);
    if (mapping->deleted)
        line[strlen(line) - strlen(DELETED_SUFFIX)] = '\0';
    mapping->path = line;
    return mapping->start < mapping->end;
}

Maps *maps_parse(const char *text, size_t size)
{
    Maps *maps = g_new(Maps, 1);
    maps->mappings = g_array_new(false, false, sizeof(Mapping));
    maps->text = g_strndup(size ? text : "", size);

    Mapping mapping = {.listed_at = g_get_real_time()};
    uint64_t covered = 0;
    for (char *line = maps->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        /* The kernel lists a page at a time, so a busy process can show a range twice. */
        if (parse_line(line, &mapping) && mapping.start >= covered) {
            g_array_append_val(maps->mappings, mapping);
            covered = mapping.end;
        }
    }
    return maps;
}

void maps_strip_root(Maps *maps, const char *root)
{
    size_t length = strlen(root);
    for (size_t i = 0; i < maps->mappings->len; i++) {
        Mapping *mapping = &g_array_index(maps->mappings, Mapping, i);
        if (g_str_has_prefix(mapping->path, root) && mapping->path[length] == '/')
            mapping->path += length;
    }
}

void maps_free(Maps *maps)
{
    if (!maps)
        return;
    g_array_unref(maps->mappings);
    g_free(maps->text);
    g_free(maps);
}

size_t maps_count(const Maps *maps)
{
    return maps->mappings->len;
}

const Mapping *maps_at(const Maps *maps, size_t index)
{
    return &g_array_index(maps->mappings, Mapping, index);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *maps_find(const Maps *maps, uint64_t address)
{
    if (!maps_count(maps))
        return nullptr;
    return bsearch(&address, maps->mappings->data, maps_count(maps), sizeof(Mapping),
                   compare_address);
}
