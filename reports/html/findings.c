#include "reports/html/findings.h"

#include "reports/html/event_data.h"

enum {
    MOST_STACK_FRAMES = 64,
    /* The viewer's own tables have every row. */
    MOST_TABLE_ROWS = 1000,
};

static json_t *cell_json(char *(*format)(const Cell *), const Cell *cell)
{
    g_autofree char *text = format(cell);
    return event_data_text(text);
}

static json_t *detail_json(const Detail *detail)
{
    json_t *items = json_array();
    size_t shown = MIN(detail->items->len, MOST_STACK_FRAMES);
    for (size_t i = 0; i < shown; i++) {
        const DetailItem *item = &g_array_index(detail->items, DetailItem, i);
        json_array_append_new(items, json_pack("{so sf}", "name", event_data_text(item->name),
                                               "percent", item->percent));
    }
    return json_pack("{ss sb so sI}", "title", detail->title, "isStack", detail->is_stack, "items",
                     items, "omitted", (json_int_t)(detail->items->len - shown));
}

static json_t *row_json(const SummaryRow *row)
{
    json_t *cells = json_array(), *details = json_array();
    for (size_t i = 0; i < row->cells->len; i++) {
        const Cell *cell = &g_array_index(row->cells, Cell, i);
        if (cell->title)
            json_array_append_new(cells, cell_json(cell_format, cell));
    }
    for (size_t i = 0; i < row->details->len; i++) {
        const Detail *detail = row->details->pdata[i];
        if (detail->items->len)
            json_array_append_new(details, detail_json(detail));
    }
    return json_pack("{so so}", "cells", cells, "details", details);
}

static json_t *table_json(const SummaryTable *table)
{
    const SummaryRow *first = table->rows->pdata[0];
    json_t *columns = json_array(), *rows = json_array();
    for (size_t i = 0; i < first->cells->len; i++) {
        const Cell *cell = &g_array_index(first->cells, Cell, i);
        if (cell->title)
            json_array_append_new(columns, json_pack("{ss sb}", "title", cell->title, "isText",
                                                     cell->kind == CELL_TEXT));
    }
    size_t shown = MIN(table->rows->len, MOST_TABLE_ROWS);
    for (size_t i = 0; i < shown; i++)
        json_array_append_new(rows, row_json(table->rows->pdata[i]));
    return json_pack("{ss? so so sI}", "title", table->title, "columns", columns, "rows", rows,
                     "omitted", (json_int_t)(table->omitted + table->rows->len - shown));
}

static json_t *section_json(const SummarySection *section)
{
    json_t *facts = json_array(), *notes = json_array(), *tables = json_array();
    for (size_t i = 0; i < section->facts->len; i++) {
        const Cell *fact = &g_array_index(section->facts, Cell, i);
        if (fact->title && fact->kind != CELL_NONE)
            json_array_append_new(facts, cell_json(cell_phrase, fact));
    }
    for (size_t i = 0; i < section->notes->len; i++)
        json_array_append_new(notes, event_data_text(section->notes->pdata[i]));
    for (size_t i = 0; i < section->tables->len; i++) {
        const SummaryTable *table = section->tables->pdata[i];
        if (table->rows->len)
            json_array_append_new(tables, table_json(table));
    }
    return json_pack("{ss ss so so so}", "key", section->key, "title", section->title, "facts",
                     facts, "notes", notes, "tables", tables);
}

json_t *findings_json(const Summary *summary)
{
    json_t *sections = json_array();
    for (size_t i = 0; i < summary->sections->len; i++)
        json_array_append_new(sections, section_json(summary->sections->pdata[i]));
    return sections;
}
