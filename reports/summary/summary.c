#include "reports/summary/summary.h"

enum {
    TEXT_BLOCK_SIZE = 4096,
    DEPTH_ROWS_PER_STACK = 5,
};

static void detail_free(void *data)
{
    g_array_unref(((Detail *)data)->items);
    g_free(data);
}

static void row_free(void *data)
{
    g_array_unref(((SummaryRow *)data)->cells);
    g_ptr_array_unref(((SummaryRow *)data)->details);
    g_free(data);
}

static void table_free(void *data)
{
    g_ptr_array_unref(((SummaryTable *)data)->rows);
    g_free(data);
}

static void section_free(void *data)
{
    SummarySection *section = data;
    g_array_unref(section->facts);
    g_ptr_array_unref(section->tables);
    g_ptr_array_unref(section->notes);
    g_free(section);
}

Summary *summary_new(const ReportOptions *options, size_t depth_rows)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){depth_rows, options->rows, depth_rows,
                         g_ptr_array_new_with_free_func(section_free),
                         g_string_chunk_new(TEXT_BLOCK_SIZE)};
    return summary;
}

void summary_free(Summary *summary)
{
    g_ptr_array_unref(summary->sections);
    g_string_chunk_free(summary->text);
    g_free(summary);
}

const char *summary_printf(Summary *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(summary->text, text);
}

SummarySection *summary_section(Summary *summary, const char *key, const char *title)
{
    SummarySection *section = g_new(SummarySection, 1);
    *section = (SummarySection){summary,
                                key,
                                title,
                                g_array_new(false, false, sizeof(Cell)),
                                g_ptr_array_new_with_free_func(table_free),
                                g_ptr_array_new()};
    g_ptr_array_add(summary->sections, section);
    return section;
}

static void add_cell(Summary *summary, GArray *cells, Cell cell)
{
    if (cell.kind == CELL_TEXT)
        cell.text = g_string_chunk_insert(summary->text, cell.text);
    g_array_append_val(cells, cell);
}

void summary_fact(SummarySection *section, Cell cell)
{
    add_cell(section->summary, section->facts, cell);
}

void summary_note(SummarySection *section, const char *text)
{
    g_ptr_array_add(section->notes, g_string_chunk_insert(section->summary->text, text));
}

SummaryTable *summary_table(SummarySection *section, const char *key, const char *title,
                            size_t brief_rows)
{
    Summary *summary = section->summary;
    size_t limit = summary->in_depth ? summary->depth_rows : brief_rows;
    SummaryTable *table = g_new(SummaryTable, 1);
    *table = (SummaryTable){summary, key, title, limit && summary->rows ? summary->rows : limit,
                            .rows = g_ptr_array_new_with_free_func(row_free)};
    g_ptr_array_add(section->tables, table);
    return table;
}

SummaryTable *summary_stack_table(SummarySection *section, const char *key, const char *title,
                                  size_t brief_rows)
{
    SummaryTable *table = summary_table(section, key, title, brief_rows);
    if (section->summary->in_depth && !section->summary->rows)
        table->limit = MAX(brief_rows, table->limit / DEPTH_ROWS_PER_STACK);
    return table;
}

size_t summary_take(SummaryTable *table, size_t available)
{
    table->omitted = available - MIN(available, table->limit);
    return available - table->omitted;
}

SummaryRow *summary_add_row(SummaryTable *table, const Cell *cells, size_t count)
{
    SummaryRow *row = g_new(SummaryRow, 1);
    *row = (SummaryRow){table->summary, g_array_sized_new(false, false, sizeof(Cell), count),
                        g_ptr_array_new_with_free_func(detail_free)};
    for (size_t i = 0; i < count; i++)
        add_cell(table->summary, row->cells, cells[i]);
    g_ptr_array_add(table->rows, row);
    return row;
}

Detail *summary_detail(SummaryRow *row, const char *key, const char *title)
{
    Detail *detail = g_new(Detail, 1);
    *detail = (Detail){key, title, .items = g_array_new(false, false, sizeof(DetailItem))};
    g_ptr_array_add(row->details, detail);
    return detail;
}

void summary_detail_add(SummaryRow *row, Detail *detail, const char *name, double percent)
{
    DetailItem item = {g_string_chunk_insert(row->summary->text, name), percent};
    g_array_append_val(detail->items, item);
}

void summary_stack(SummaryRow *row, const char *key, const char *title, const Profile *profile,
                   StackId stack)
{
    Detail *detail = summary_detail(row, key, title);
    detail->is_stack = true;
    for (; stack; stack = profile_stack_caller(profile, stack)) {
        g_autofree char *name = grouping_line_name(profile, profile_stack_frame(profile, stack));
        summary_detail_add(row, detail, name, 0);
    }
}
