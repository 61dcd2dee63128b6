#include "reports/format.h"

#include "reports/folded.h"
#include "reports/html/page.h"
#include "reports/json.h"
#include "reports/lcov.h"
#include "reports/pprof.h"
#include "reports/speedscope.h"
#include "reports/text.h"
#include "reports/trace.h"
#include "reports/xml.h"

#include <string.h>

/* The first extension that fits wins, so ".speedscope.json" must come before ".json". */
static const Format formats[] = {
    {"text", {".txt"}, .shows_notices = true, .write = text_write, .write_diff = text_write_diff},
    {"folded",
     {".folded", ".collapsed"},
     .one_event = true,
     .write = folded_write,
     .write_diff = folded_write_diff},
    {"pprof", {".pprof", ".pb.gz"}, .one_event = true, .binary = true, .write = pprof_write},
    {"speedscope",
     {".speedscope.json", ".speedscope"},
     .one_event = true,
     .write = speedscope_write},
    {"trace", {".trace.json", ".trace"}, .write = trace_write},
    {"json", {".json"}, .shows_notices = true, .write = json_write, .write_diff = json_write_diff},
    {"xml", {".xml"}, .shows_notices = true, .write = xml_write},
    {"lcov", {".info", ".lcov"}, .one_event = true, .event = "coverage", .write = lcov_write},
    {"html",
     {".html", ".htm"},
     .shows_notices = true,
     .write = page_write,
     .write_diff = page_write_diff},
};

const Format *format_from_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!strcmp(formats[i].name, name))
            return &formats[i];
    }
    return nullptr;
}

const Format *format_from_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(formats[i].extensions); j++) {
            if (formats[i].extensions[j] && g_str_has_suffix(lower, formats[i].extensions[j]))
                return &formats[i];
        }
    }
    return nullptr;
}

char *format_list(bool diff)
{
    GString *list = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!diff || formats[i].write_diff)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", formats[i].name);
    }
    return g_string_free(list, false);
}
