/* The sections that are about the recording as a whole. */
#pragma once

#include "reports/summary/summary.h"

/* What was recorded, where and when, with its notices and processes. */
void summarise_recording(SummarySection *section, const Report *report);

/* Taken = reported + lost, by reason; and what the profiler cost. */
void summarise_accounting(SummarySection *section, const Report *report);
