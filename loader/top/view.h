/* The tables that the live view can show. A new one is a row in view.c. */
#pragma once

#include "reports/event.h"

#include <stddef.h>

typedef enum {
    FIGURE_SHARE, /* of the event's whole value */
    FIGURE_TOTAL, /* the same, with all that the method calls */
    FIGURE_CORE,  /* percent of one core */
    FIGURE_RATE,  /* value a second */
    FIGURE_COUNT_RATE,
    FIGURE_LONGEST,
} Figure;

typedef struct {
    const char *title;
    EventKind event;
    Figure figure;
} ViewColumn;

enum {
    VIEW_COLUMNS = 3
};

typedef struct View View;

struct View {
    const char *title, *name_title;
    EventKind event;
    bool by_thread;
    ViewColumn columns[VIEW_COLUMNS]; /* fewer end at one with no title */
};

/* The view at `index` among those that a bit set of events can fill, or nullptr past the last. */
const View *view_at(uint32_t events, size_t index);
