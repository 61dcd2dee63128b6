/* One named figure or text of a summary, and how it reads to a person. */
#pragma once

#include "reports/tally.h"

typedef enum {
    CELL_TEXT,
    CELL_ID,
    CELL_COUNT,
    CELL_BYTES,
    CELL_NANOSECONDS,
    CELL_PERCENT,
    CELL_RATIO,
    CELL_NONE,
} CellKind;

typedef struct {
    const char *key; /* in JSON and XML */
    /* In a row, the column's heading. In a fact, a phrase: see cell_phrase. nullptr keeps the cell
     * out of text. */
    const char *title;
    CellKind kind;
    bool estimated, is_change; /* text shows "~", or a sign */
    union {
        const char *text;
        int64_t number;
        double real;
    };
} Cell;

Cell cell_text(const char *key, const char *title, const char *text);
Cell cell_id(const char *key, const char *title, uint32_t id);
Cell cell_count(const char *key, const char *title, int64_t count);
Cell cell_bytes(const char *key, const char *title, int64_t bytes);
Cell cell_time(const char *key, const char *title, int64_t ns);
Cell cell_amount(const char *key, const char *title, Unit unit, int64_t amount);
Cell cell_percent(const char *key, const char *title, double part, double whole); /* none if 0 */
Cell cell_ratio(const char *key, const char *title, double part, double whole);
Cell cell_change(Cell cell);

/* A sum's "value" and "count", marked if any of it was scaled up. */
Cell cell_value_of(const char *title, EventKind event, const Totals *totals);
Cell cell_count_of(const char *title, const Totals *totals);

/* For people: "1,204", "~3.1 MB", "+12.5%". Not yet safe for a terminal. */
char *cell_format(const Cell *cell);

/* A fact's title with its value for "{}". An ending in brackets, "{} access[es]", is dropped at 1.
 */
char *cell_phrase(const Cell *fact);
