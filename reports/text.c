#include "reports/text.h"

#include "reports/summary/sections.h"
#include "reports/terminal_text.h"

#include <string.h>

enum {
    DEPTH_ROWS = 20,
    BRIEF_FRAMES = 6,
    DEPTH_FRAMES = 24,
    INDENT = 2,
    GAP = 2,
    PROSE_WIDTH = 100,
    NARROWEST = 40,
    NARROWEST_NAME = 8,
    READABLE_NAME = 20,
    /* With no limit on width, a longer name pushes its own row out rather than every row. */
    WIDEST_PADDING = 48,
};

typedef struct {
    FILE *out;
    size_t width; /* SIZE_MAX for no limit */
    bool in_depth, all_frames;
} Page;

typedef struct {
    size_t cell, width;
    bool is_text;
} Column;

static size_t room_after(const Page *page, size_t used)
{
    return MAX(page->width - MIN(page->width, used), NARROWEST_NAME);
}

/* Prints each piece after `separator`, or on a new line if it does not fit on this one. */
static void print_wrapped(const Page *page, const char *lead, char **pieces, const char *separator)
{
    size_t used = fprintf(page->out, "%s", lead), limit = MIN(page->width, PROSE_WIDTH);
    for (char **piece = pieces; *piece; piece++) {
        const char *end = piece[1] ? separator : "";
        g_autofree char *text =
            terminal_text_fit(*piece, room_after(page, 2 * INDENT + strlen(end)));
        size_t width = 1 + terminal_text_width(text) + strlen(end);
        if (used + width > limit)
            used = fprintf(page->out, "\n%*s", INDENT + 1, "") - 1;
        fprintf(page->out, " %s%s", text, end);
        used += width;
    }
    fputc('\n', page->out);
}

static void print_facts(const Page *page, const SummarySection *section)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < section->facts->len; i++) {
        const Cell *fact = &g_array_index(section->facts, Cell, i);
        if (!fact->title || fact->kind == CELL_NONE)
            continue;
        g_autofree char *phrase = cell_phrase(fact);
        g_strv_builder_add(builder, phrase);
    }
    g_auto(GStrv) phrases = g_strv_builder_end(builder);
    g_autofree char *lead = g_strconcat(section->title, ":", nullptr);
    print_wrapped(page, lead, phrases, ",");
}

static const Cell *cell_at(const SummaryTable *table, size_t row, size_t index)
{
    return &g_array_index(((SummaryRow *)table->rows->pdata[row])->cells, Cell, index);
}

static Column measure_column(const SummaryTable *table, size_t index)
{
    const Cell *first = cell_at(table, 0, index);
    Column column = {index, terminal_text_width(first->title), first->kind == CELL_TEXT};
    for (size_t row = 0; row < table->rows->len; row++) {
        g_autofree char *text = cell_format(cell_at(table, row, index));
        g_autofree char *safe = terminal_text_safe(text);
        column.width = MAX(column.width, terminal_text_width(safe));
    }
    return column;
}

/* Leaves out the last figures, the least important, until there is room to read the names. */
static size_t drop_columns(const Page *page, Column *columns, size_t count)
{
    size_t needed = INDENT - GAP;
    for (size_t i = 0; i < count; i++)
        needed +=
            GAP + (columns[i].is_text ? MIN(columns[i].width, READABLE_NAME) : columns[i].width);
    for (size_t i = count - 1; i && needed > page->width; i--) {
        if (columns[i].is_text)
            continue;
        needed -= GAP + columns[i].width;
        memmove(&columns[i], &columns[i + 1], (--count - i) * sizeof *columns);
    }
    return count;
}

/* Narrows the widest column of names until the table fits. Numbers are never cut. */
static void fit_columns(const Page *page, Column *columns, size_t count)
{
    size_t used = INDENT + GAP * (count - 1);
    for (size_t i = 0; i < count; i++) {
        if (columns[i].is_text)
            columns[i].width =
                MIN(columns[i].width, page->width == SIZE_MAX ? WIDEST_PADDING : page->width);
        used += columns[i].width;
    }
    for (; used > page->width; used--) {
        Column *widest = nullptr;
        for (size_t i = 0; i < count; i++) {
            if (columns[i].is_text && columns[i].width > (widest ? widest->width : NARROWEST_NAME))
                widest = &columns[i];
        }
        if (!widest)
            return;
        widest->width--;
    }
}

static void print_cells(const Page *page, const Column *columns, size_t count,
                        const SummaryRow *row, bool headings)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t i = 0; i < count; i++) {
        const Cell *cell = &g_array_index(row->cells, Cell, columns[i].cell);
        g_autofree char *text = headings ? g_strdup(cell->title) : cell_format(cell);
        g_autofree char *fitted =
            terminal_text_fit(text, page->width == SIZE_MAX ? SIZE_MAX : columns[i].width);
        int padding = columns[i].width - MIN(columns[i].width, terminal_text_width(fitted));
        g_string_append_printf(line, "%*s%s%*s",
                               (i ? GAP : INDENT) + (columns[i].is_text ? 0 : padding), "", fitted,
                               columns[i].is_text ? padding : 0, "");
    }
    fprintf(page->out, "%s\n", g_strchomp(line->str));
}

static void print_stack(const Page *page, const Detail *detail, int indent)
{
    size_t most = page->all_frames ? SIZE_MAX : page->in_depth ? DEPTH_FRAMES : BRIEF_FRAMES;
    size_t count = detail->items->len, shown = count - 1 > most ? most : count;
    int lead = indent + strlen(detail->title);
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *name = terminal_text_fit(g_array_index(detail->items, DetailItem, i).name,
                                                  room_after(page, lead + 1));
        fprintf(page->out, "%*s %s\n", lead, i ? "" : detail->title, name);
    }
    if (shown < count)
        fprintf(page->out, "%*s ... %zu more\n", lead, "", count - shown);
}

/* In depth, one a line. In brief, as many as fit on one line, the first at any price. */
static void print_shares(const Page *page, const Detail *detail, int indent)
{
    const size_t share_width = strlen(",  (100%)");
    size_t lead = indent + strlen(detail->title),
           used = fprintf(page->out, "%*s", (int)lead, detail->title);
    for (size_t i = 0; i < detail->items->len; i++) {
        const DetailItem *item = &g_array_index(detail->items, DetailItem, i);
        bool follows = i && !page->in_depth;
        g_autofree char *name = terminal_text_fit(
            item->name, follows ? SIZE_MAX : room_after(page, lead + share_width));
        used += terminal_text_width(name) + share_width;
        if (follows && used > MIN(page->width, PROSE_WIDTH))
            break;
        if (i)
            fprintf(page->out, "%s%*s", follows ? "," : "\n", follows ? 0 : (int)lead, "");
        fprintf(page->out, " %s (%.0f%%)", name, item->percent);
    }
    fputc('\n', page->out);
}

static void print_table(const Page *page, const SummaryTable *table)
{
    const SummaryRow *first = table->rows->pdata[0];
    g_autofree Column *columns = g_new(Column, first->cells->len);
    size_t count = 0, indent = 2 * INDENT;
    for (size_t i = 0; i < first->cells->len; i++) {
        if (cell_at(table, 0, i)->title)
            columns[count++] = measure_column(table, i);
    }
    count = drop_columns(page, columns, count);
    fit_columns(page, columns, count);
    for (size_t i = 0;
         i < count && !columns[i].is_text && indent + columns[i].width < NARROWEST / 2; i++)
        indent += columns[i].width + GAP;
    fputc('\n', page->out);
    if (table->title)
        fprintf(page->out, "%*s%s:\n", INDENT, "", table->title);
    print_cells(page, columns, count, first, true);
    for (size_t i = 0; i < table->rows->len; i++) {
        const SummaryRow *row = table->rows->pdata[i];
        print_cells(page, columns, count, row, false);
        for (size_t j = 0; j < row->details->len; j++) {
            const Detail *detail = row->details->pdata[j];
            if (detail->items->len)
                (detail->is_stack ? print_stack : print_shares)(
                    page, detail, detail->is_stack ? 2 * INDENT : indent);
        }
    }
    if (table->omitted && page->in_depth)
        fprintf(page->out, "%*s... %zu more (--rows)\n", INDENT, "", table->omitted);
}

static void print_section(const Page *page, const SummarySection *section)
{

    print_facts(page, section);
    for (size_t i = 0; i < section->notes->len; i++) {
        g_auto(GStrv) words = g_strsplit(section->notes->pdata[i], " ", -1);
        print_wrapped(page, "  Note:", words, "");
    }
    for (size_t i = 0; i < section->tables->len; i++) {
        const SummaryTable *table = section->tables->pdata[i];
        if (table->rows->len)
            print_table(page, table);
    }
}

static void print_summary(const Summary *summary, const ReportOptions *options, FILE *out)
{
    Page page = {out, options->width ? MAX((size_t)options->width, NARROWEST) : SIZE_MAX,
                 summary->in_depth, summary->rows};
    for (size_t i = 0; i < summary->sections->len; i++) {
        if (i)
            fputc('\n', out);
        print_section(&page, summary->sections->pdata[i]);
    }
}

/* One event fills the report, whether it was asked for or is all there is. */
static size_t depth_rows(const Report *report)
{
    return report->options.one_event || report->events == 1U << EVENT_HEAP ? DEPTH_ROWS : 0;
}

bool text_write(const Report *report, FILE *out, [[maybe_unused]] GError **error)
{
    g_autoptr(Summary) summary = summary_of_report(report, depth_rows(report));
    print_summary(summary, &report->options, out);
    return true;
}

bool text_write_diff(const Report *before, const Report *after, FILE *out,
                     [[maybe_unused]] GError **error)
{
    g_autoptr(Summary) summary = summary_of_diff(before, after, depth_rows(after));
    print_summary(summary, &after->options, out);
    return true;
}
