/*
 * The samples of one event. Most events leave most fields alone, so a field takes no memory until
 * two samples differ in it: a CPU sample costs 16 bytes, not 64. All zeros is an empty table.
 */
#pragma once

#include "reports/row_layout.h"

typedef struct {
    size_t count, capacity;
    Sample first;
    void *columns[ROW_MOST_FIELDS]; /* nullptr while every sample is as `first` */
} SampleTable;

void sample_table_clear(SampleTable *table);

/* Replaces a sample, or adds one if `index` is the count. */
void sample_table_set(SampleTable *table, size_t index, const Sample *sample);
Sample sample_table_get(const SampleTable *table, size_t index);
