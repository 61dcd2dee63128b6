/* What `report` and `diff` share: their options, and where their output goes. */
#pragma once

#include "loader/command.h"
#include "reports/format.h"

typedef struct {
    ReportOptions options;
    const Format *format;
    char *output; /* nullptr for standard output */
} ReportRequest;

/* Leaves the recordings' names in argv. */
bool report_request_parse(ReportRequest *request, const Command *command, bool diff, int *argc,
                          char ***argv, GError **error);
void report_request_clear(ReportRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportRequest, report_request_clear)

/* Writes a report, or with `before` a diff. A file appears only once it is whole. */
bool report_request_write(const ReportRequest *request, const Report *before, const Report *report,
                          GError **error);

/* Prints the default text report of a recording on standard output. */
bool report_request_summarise(const char *path, GError **error);
