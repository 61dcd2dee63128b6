/* The output formats. A new one is a file with its writer, and a row in format.c. */
#pragma once

#include "reports/report.h"

/* Writers leave errors of `out` for their caller to find with ferror. */
typedef struct {
    const char *name;
    const char *extensions[3]; /* of the files that imply it */
    const char *event;         /* the only one that it can hold, or nullptr */
    bool one_event;            /* it is given a report whose options.event is chosen */
    bool binary, shows_notices;
    bool (*write)(const Report *report, FILE *out, GError **error);
    bool (*write_diff)(const Report *before, const Report *after, FILE *out, GError **error);
} Format;

/* nullptr if there is none. */
const Format *format_from_name(const char *name);
const Format *format_from_path(const char *path);

/* "text, folded, ...": all, or those that can show a diff. */
char *format_list(bool diff);
