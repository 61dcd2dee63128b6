#include "reports/terminal_text.h"

#include <string.h>

#define ELLIPSIS "..."

enum {
    ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1,
    /* XML 1.0 has no way to write these two. */
    FIRST_NONCHARACTER = 0xfffe,
    LAST_NONCHARACTER = 0xffff,
};

static bool is_harmless(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR &&
           (c < FIRST_NONCHARACTER || c > LAST_NONCHARACTER);
}

char *terminal_text_safe(const char *text)
{
    size_t plain = 0;
    while (g_ascii_isprint(text[plain]))
        plain++;
    if (!text[plain])
        return g_strdup(text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(nullptr);
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar c = g_utf8_get_char(next);
        if (is_harmless(c))
            g_string_append_unichar(safe, c);
        else
            g_string_append_printf(safe, c <= G_MAXUINT8 ? "\\x%02x" : "\\u%04x", c);
    }
    return g_string_free(safe, false);
}

static size_t width_at(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t terminal_text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_at(text);
    return width;
}

/* "Class:Method (int,string) file.cs:3" becomes "Class:Method (...) file.cs:3". */
static void drop_arguments(GString *text)
{
    const char *colon = strchr(text->str, ':');
    const char *open = colon ? strstr(colon, " (") : nullptr;
    const char *close = open ? strchr(open, ')') : nullptr;
    if (!close || close - open <= 2 + ELLIPSIS_WIDTH)
        return;
    size_t start = open + 2 - text->str;
    g_string_erase(text, start, close - open - 2);
    g_string_insert(text, start, ELLIPSIS);
}

/* "System.IO.File:Open" becomes "...File:Open". */
static void drop_namespace(GString *text)
{
    size_t length = strcspn(text->str, ":<`[ /");
    const char *dot = memrchr(text->str, '.', length);
    if (!dot || !strchr(dot, ':') || dot - text->str <= ELLIPSIS_WIDTH)
        return;
    g_string_erase(text, 0, dot + 1 - text->str);
    g_string_prepend(text, ELLIPSIS);
}

static void drop_middle(GString *text, size_t width)
{
    size_t room = width - MIN(width, ELLIPSIS_WIDTH), head = room / 3, used = 0;
    const char *from = text->str, *to = text->str + text->len;
    for (; used + width_at(from) <= head; from = g_utf8_next_char(from))
        used += width_at(from);
    for (; used + width_at(g_utf8_prev_char(to)) <= room; to = g_utf8_prev_char(to))
        used += width_at(g_utf8_prev_char(to));
    size_t start = from - text->str;
    g_string_erase(text, start, to - from);
    g_string_insert_len(text, start, ELLIPSIS, MIN(width, ELLIPSIS_WIDTH));
}

char *terminal_text_fit(const char *text, size_t width)
{
    g_autofree char *safe = terminal_text_safe(text);
    GString *fitted = g_string_new(safe);
    if (terminal_text_width(fitted->str) > width)
        drop_arguments(fitted);
    if (terminal_text_width(fitted->str) > width)
        drop_namespace(fitted);
    if (terminal_text_width(fitted->str) > width)
        drop_middle(fitted, width);
    return g_string_free(fitted, false);
}
