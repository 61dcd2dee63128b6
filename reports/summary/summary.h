/*
 * What a report says, apart from how it is printed: sections of facts, tables and notes. The text,
 * JSON and XML formats each print the same Summary. Keys and titles are literals, or come from
 * summary_printf; all other text is copied.
 */
#pragma once

#include "reports/report.h"
#include "reports/summary/cell.h"

typedef struct {
    const char *name;
    double percent; /* of the row; unused in a stack */
} DetailItem;

/* What stands under a row: its main callers, say, or a stack from the leaf down. */
typedef struct {
    const char *key; /* nullptr if it only repeats a cell, for text */
    const char *title;
    bool is_stack;
    GArray *items; /* DetailItem */
} Detail;

typedef struct Summary Summary;

typedef struct {
    Summary *summary;
    GArray *cells;
    GPtrArray *details;
} SummaryRow;

typedef struct {
    Summary *summary;
    const char *key, *title;
    size_t limit, omitted;
    GPtrArray *rows; /* each with the same keys */
} SummaryTable;

typedef struct {
    Summary *summary;
    const char *key, *title;
    GArray *facts; /* Cell */
    GPtrArray *tables, *notes;
} SummarySection;

struct Summary {
    bool in_depth;
    size_t rows; /* that the user asked for, or 0 */
    size_t depth_rows;
    GPtrArray *sections;
    GStringChunk *text;
};

/* In depth, a table has up to `depth_rows` rows; 0 makes a brief summary. */
Summary *summary_new(const ReportOptions *options, size_t depth_rows);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* Text that lives as long as the summary. */
const char *summary_printf(Summary *summary, const char *format, ...) G_GNUC_PRINTF(2, 3);

SummarySection *summary_section(Summary *summary, const char *key, const char *title);
void summary_fact(SummarySection *section, Cell cell);
void summary_note(SummarySection *section, const char *text);

/* `brief_rows` is its size in a brief summary, where 0 leaves it out. Text omits an empty table. */
SummaryTable *summary_table(SummarySection *section, const char *key, const char *title,
                            size_t brief_rows);

/* The same for rows that each bring a stack, of which even a deep summary shows only a few. */
SummaryTable *summary_stack_table(SummarySection *section, const char *key, const char *title,
                                  size_t brief_rows);

/* How many of `available` rows to add. The table notes that the rest are left out. */
size_t summary_take(SummaryTable *table, size_t available);

/* summary_row(table, cell, cell, ...). Text fits best with the longest name last. */
#define summary_row(table, ...)                                                                    \
    summary_add_row(table, (Cell[]){__VA_ARGS__}, sizeof((Cell[]){__VA_ARGS__}) / sizeof(Cell))
SummaryRow *summary_add_row(SummaryTable *table, const Cell *cells, size_t count);

Detail *summary_detail(SummaryRow *row, const char *key, const char *title);
void summary_detail_add(SummaryRow *row, Detail *detail, const char *name, double percent);

/* Adds a stack of `profile` under the row, with files and lines, unless it is 0. */
void summary_stack(SummaryRow *row, const char *key, const char *title, const Profile *profile,
                   StackId stack);
