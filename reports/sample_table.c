#include "reports/sample_table.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 256
};

/* Sample's fields are four of 64 bits, then seven of 32. Fixed sizes keep these loops tight. */
enum {
    WIDE_FIELDS = 4,
    NARROW_FIELDS = 7,
};

typedef union {
    Sample sample;
    struct {
        uint64_t wide[WIDE_FIELDS];
        uint32_t narrow[NARROW_FIELDS];
    };
} Cells;

static_assert(offsetof(Sample, thread) == offsetof(Cells, narrow));
static_assert(offsetof(Sample, flags) == offsetof(Cells, narrow[NARROW_FIELDS - 1]));

void sample_table_clear(SampleTable *table)
{
    for (size_t i = 0; i < ROW_MOST_FIELDS; i++)
        g_free(table->columns[i]);
    *table = (SampleTable){};
}

static void grow(SampleTable *table)
{
    table->capacity = MAX(FIRST_CAPACITY, table->capacity * 2);
    for (size_t i = 0; i < ROW_MOST_FIELDS; i++) {
        if (table->columns[i])
            table->columns[i] =
                g_realloc_n(table->columns[i], table->capacity, sample_layout.fields[i].size);
    }
}

static void add_column(SampleTable *table, size_t column)
{
    const RowField *field = &sample_layout.fields[column];
    char *cells = table->columns[column] = g_malloc_n(table->capacity, field->size);
    for (size_t i = 0; i < table->count; i++)
        memcpy(cells + i * field->size, (char *)&table->first + field->offset, field->size);
}

void sample_table_set(SampleTable *table, size_t index, const Sample *sample)
{
    if (!table->count)
        table->first = *sample;
    if (index == table->capacity)
        grow(table);
    const Cells cells = {*sample}, first = {table->first};
    for (size_t i = 0; i < WIDE_FIELDS; i++) {
        if (!table->columns[i] && cells.wide[i] != first.wide[i])
            add_column(table, i);
        if (table->columns[i])
            ((uint64_t *)table->columns[i])[index] = cells.wide[i];
    }
    for (size_t i = 0; i < NARROW_FIELDS; i++) {
        if (!table->columns[WIDE_FIELDS + i] && cells.narrow[i] != first.narrow[i])
            add_column(table, WIDE_FIELDS + i);
        if (table->columns[WIDE_FIELDS + i])
            ((uint32_t *)table->columns[WIDE_FIELDS + i])[index] = cells.narrow[i];
    }
    table->count = MAX(table->count, index + 1);
}

Sample sample_table_get(const SampleTable *table, size_t index)
{
    Cells cells = {table->first};
    for (size_t i = 0; i < WIDE_FIELDS; i++) {
        if (table->columns[i])
            cells.wide[i] = ((uint64_t *)table->columns[i])[index];
    }
    for (size_t i = 0; i < NARROW_FIELDS; i++) {
        if (table->columns[WIDE_FIELDS + i])
            cells.narrow[i] = ((uint32_t *)table->columns[WIDE_FIELDS + i])[index];
    }
    return cells.sample;
}
