#include "symres/path_key.h"

#include "bpf/shared.h"

#include <glib.h>

static const uint8_t likenesses[128] = {
    ['/'] = PATH_LIKENESS_PATH, ['.'] = PATH_LIKENESS_PATH, ['\\'] = PATH_LIKENESS_BACKSLASH};

static bool is_forbidden(uint16_t unit)
{
    return unit < ' ' || unit == '"' || unit == '<' || unit == '>' || unit == '|';
}

PathLikeness path_likeness(const uint16_t *units, size_t length)
{
    PathLikeness likeness = PATH_LIKENESS_WORD;
    for (size_t i = 0; i < length; i++) {
        if (is_forbidden(units[i]))
            return PATH_LIKENESS_NONE;
        if (units[i] < G_N_ELEMENTS(likenesses))
            likeness = MAX(likeness, likenesses[units[i]]);
    }
    return likeness;
}

static bool separates(uint16_t unit, PathSeparator separator)
{
    return unit == '/' || (unit == '\\' && separator == PATH_SEPARATOR_EITHER);
}

/* From the end, so that each ".." is met before the part that it cancels. */
uint64_t path_key(const uint16_t *units, size_t length, PathSeparator separator)
{
    uint64_t key = hash_mix(1, separator << 1);
    size_t ups = 0;
    for (size_t end = length, start; end > 0; end = start ? start - 1 : 0) {
        for (start = end; start > 0 && !separates(units[start - 1], separator);)
            start--;
        size_t size = end - start;
        if (size == 0 || (size == 1 && units[start] == '.'))
            continue;
        if (size == 2 && units[start] == '.' && units[start + 1] == '.') {
            ups++;
        } else if (ups) {
            ups--;
        } else {
            for (size_t i = start; i < end; i++)
                key = hash_mix(key, units[i]);
            key = hash_mix(key, '/');
        }
    }
    bool absolute = length && separates(units[0], separator);
    return hash_mix(key, absolute ? UINT64_MAX : ups);
}

uint64_t path_key_of_text(const char *text, PathSeparator separator)
{
    glong length;
    g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, nullptr, &length, nullptr);
    return units ? path_key(units, length, separator) : 0;
}
