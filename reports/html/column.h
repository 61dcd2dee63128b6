/* A long list of integers in a form that a browser reads quickly. viewer/column.js unpacks it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

/* Start from all zeros. */
typedef struct {
    GByteArray *bytes; /* nullptr for as long as all values are the same */
    uint64_t last;
    size_t count;
} Column;

void column_add(Column *column, uint64_t value);

/*
 * Clears the column, and gives a number if all its values are that one. Otherwise it gives, in
 * base64, the step to each value from the one before, as protobuf's zigzag varints.
 */
json_t *column_finish(Column *column);
