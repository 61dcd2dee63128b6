#include "symres/perf_map_lines.h"

#include <errno.h>
#include <stdckdint.h>

enum {
    MAX_LINE = 65536
};

typedef struct {
    uint64_t start, end;
    const char *name;
} Span;

struct PerfMapLines {
    GTree *spans;     /* of Span, as keys; no two overlap */
    GArray *unsorted; /* of Span: newer lines, kept out of the tree until a name is asked for */
    GStringChunk *names;
    GString *unfinished; /* stops growing just past MAX_LINE */
    size_t malformed;
};

/* Spans that overlap compare equal, so a lookup finds one that is in a new span's way. */
static int compare_spans(const void *left, const void *right, [[maybe_unused]] void *data)
{
    const Span *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

PerfMapLines *perf_map_lines_new(void)
{
    PerfMapLines *lines = g_new0(PerfMapLines, 1);
    lines->spans = g_tree_new_full(compare_spans, nullptr, g_free, nullptr);
    lines->unsorted = g_array_new(false, false, sizeof(Span));
    lines->names = g_string_chunk_new(MAX_LINE);
    lines->unfinished = g_string_new(nullptr);
    return lines;
}

void perf_map_lines_free(PerfMapLines *lines)
{
    if (!lines)
        return;
    g_tree_unref(lines->spans);
    g_array_unref(lines->unsorted);
    g_string_chunk_free(lines->names);
    g_string_free(lines->unfinished, true);
    g_free(lines);
}

static void insert(PerfMapLines *lines, Span span)
{
    if (span.start >= span.end || !span.name)
        return;
    Span *stored = g_memdup2(&span, sizeof span);
    g_tree_insert(lines->spans, stored, stored);
}

static void overwrite(PerfMapLines *lines, Span span)
{
    for (const Span *found;
         span.start < span.end && (found = g_tree_lookup(lines->spans, &span));) {
        Span old = *found;
        g_tree_remove(lines->spans, &old);
        insert(lines, (Span){old.start, span.start, old.name});
        insert(lines, (Span){span.end, old.end, old.name});
    }
    insert(lines, span);
}

static bool take_number(char **cursor, uint64_t *value)
{
    char *start = *cursor + strspn(*cursor, " \t");
    errno = 0;
    *value = g_ascii_strtoull(start, cursor, 16);
    return g_ascii_isxdigit(*start) && !errno && (**cursor == ' ' || **cursor == '\t');
}

static bool parse_line(PerfMapLines *lines, GString *line)
{
    if (line->len > MAX_LINE || strlen(line->str) != line->len)
        return false;
    char *cursor = g_strchomp(line->str);
    if (!*cursor)
        return true;
    Span span = {};
    uint64_t size;
    if (!take_number(&cursor, &span.start) || !take_number(&cursor, &size) ||
        ckd_add(&span.end, span.start, size))
        return false;
    cursor += strspn(cursor, " \t");
    /* Mono prints this for a trampoline that has no name. It still ends what was there before. */
    if (strcmp(cursor, "(null)") != 0)
        span.name = g_string_chunk_insert(lines->names, cursor);
    g_array_append_val(lines->unsorted, span);
    return true;
}

void perf_map_lines_add(PerfMapLines *lines, const char *text, size_t size)
{
    GString *line = lines->unfinished;
    while (size) {
        const char *newline = memchr(text, '\n', size);
        size_t length = newline ? (size_t)(newline - text) : size;
        g_string_append_len(line, text, MIN(length, MAX_LINE + 1 - line->len));
        if (!newline)
            return;
        lines->malformed += !parse_line(lines, line);
        g_string_truncate(line, 0);
        text += length + 1;
        size -= length + 1;
    }
}

const char *perf_map_lines_name(PerfMapLines *lines, uint64_t address)
{
    for (size_t i = 0; i < lines->unsorted->len; i++)
        overwrite(lines, g_array_index(lines->unsorted, Span, i));
    g_array_set_size(lines->unsorted, 0);
    const Span *span = g_tree_lookup(lines->spans, &(Span){.start = address, .end = address + 1});
    return span ? span->name : nullptr;
}

size_t perf_map_lines_ignored(const PerfMapLines *lines)
{
    return lines->malformed + (lines->unfinished->len > 0);
}
