/* Fills a Summary from a report: one section for the recording, and one for each event. */
#pragma once

#include "reports/summary/summary.h"

/* `depth_rows` is as for summary_new. */
Summary *summary_of_report(const Report *report, size_t depth_rows);
Summary *summary_of_diff(const Report *before, const Report *after, size_t depth_rows);
