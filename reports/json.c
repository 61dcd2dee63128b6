#include "reports/json.h"

#include "reports/summary/sections.h"

enum {
    SCHEMA_VERSION = 1,
    DEPTH_ROWS = 100,
    REAL_DIGITS = 6,
};

char *json_quote(const char *text)
{
    json_auto_t *string = json_string(text);
    return json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

static json_t *from_cell(const Cell *cell)
{
    switch (cell->kind) {
    case CELL_TEXT:
        return json_string(cell->text);
    case CELL_PERCENT:
    case CELL_RATIO:
        return json_real(cell->real);
    case CELL_NONE:
        return json_null();
    default:
        return json_integer(cell->number);
    }
}

static json_t *from_cells(const GArray *cells)
{
    json_t *object = json_object();
    for (size_t i = 0; i < cells->len; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);
        json_object_set_new(object, cell->key, from_cell(cell));
    }
    return object;
}

static json_t *from_detail(const Detail *detail)
{
    json_t *items = json_array();
    for (size_t i = 0; i < detail->items->len; i++) {
        const DetailItem *item = &g_array_index(detail->items, DetailItem, i);
        json_array_append_new(items, detail->is_stack ? json_string(item->name)
                                                      : json_pack("{ss sf}", "name", item->name,
                                                                  "percent", item->percent));
    }
    return items;
}

static json_t *from_table(const SummaryTable *table)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < table->rows->len; i++) {
        const SummaryRow *row = table->rows->pdata[i];
        json_t *object = from_cells(row->cells);
        for (size_t j = 0; j < row->details->len; j++) {
            const Detail *detail = row->details->pdata[j];
            if (detail->key)
                json_object_set_new(object, detail->key, from_detail(detail));
        }
        json_array_append_new(rows, object);
    }
    return rows;
}

static json_t *from_section(const SummarySection *section)
{
    json_t *object = from_cells(section->facts), *notes = json_array(), *omitted = json_object();
    for (size_t i = 0; i < section->notes->len; i++)
        json_array_append_new(notes, json_string(section->notes->pdata[i]));
    json_object_set_new(object, "notes", notes);
    for (size_t i = 0; i < section->tables->len; i++) {
        const SummaryTable *table = section->tables->pdata[i];
        json_object_set_new(object, table->key, from_table(table));
        if (table->omitted)
            json_object_set_new(omitted, table->key, json_integer(table->omitted));
    }
    json_object_set_new(object, "omitted", omitted);
    return object;
}

json_t *json_from_summary(const Summary *summary)
{
    json_t *root = json_pack("{si}", "schema", SCHEMA_VERSION);
    for (size_t i = 0; i < summary->sections->len; i++) {
        const SummarySection *section = summary->sections->pdata[i];
        json_object_set_new(root, section->key, from_section(section));
    }
    return root;
}

static bool print_summary(const Summary *summary, FILE *out)
{
    json_auto_t *root = json_from_summary(summary);
    /* As ASCII, no name can reach a terminal as a control sequence. */
    json_dumpf(root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS));
    fputc('\n', out);
    return true;
}

bool json_write(const Report *report, FILE *out, [[maybe_unused]] GError **error)
{
    g_autoptr(Summary) summary = summary_of_report(report, DEPTH_ROWS);
    return print_summary(summary, out);
}

bool json_write_diff(const Report *before, const Report *after, FILE *out,
                     [[maybe_unused]] GError **error)
{
    g_autoptr(Summary) summary = summary_of_diff(before, after, DEPTH_ROWS);
    return print_summary(summary, out);
}
