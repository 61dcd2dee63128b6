/* One event as the viewer takes it: `EventData` in viewer/data.d.ts. */
#pragma once

#include "reports/report.h"

#include <jansson.h>

/*
 * The event's call tree and its samples, and for a diff those of `before`, which is otherwise
 * nullptr. Adds the number of rows of samples to `rows`.
 */
json_t *event_data(const Report *before, const Report *report, EventKind event, size_t *rows);

/* A name from the target, with control and reordering characters spelled out. */
json_t *event_data_text(const char *text);
