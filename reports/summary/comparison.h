/* The sections of a diff. */
#pragma once

#include "reports/summary/summary.h"

/* What grew and shrank, ranked, with changes that chance could explain set apart. */
void compare_event(SummarySection *section, const Report *before, const Report *after,
                   EventKind event);

/* The methods that run now and did not, and the reverse. */
void compare_coverage(SummarySection *section, const Report *before, const Report *after,
                      EventKind event);
