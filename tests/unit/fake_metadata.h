/* ECMA-335 metadata, made of rows that a test lays out. */
#pragma once

#include "symres/metadata/tables.h"

typedef struct FakeMetadata FakeMetadata;

/* With `wide_heaps`, indexes into the heaps take four bytes. */
FakeMetadata *fake_metadata_new(bool wide_heaps);
void fake_metadata_free(FakeMetadata *fake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeMetadata, fake_metadata_free)

/* These add to a heap and give the cell that refers there. */
uint32_t fake_string(FakeMetadata *fake, const char *text);
uint32_t fake_blob(FakeMetadata *fake, const uint8_t *bytes, size_t size);
#define FAKE_BLOB(fake, ...)                                                                       \
    fake_blob(fake, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* Adds a row, and gives its token. */
uint32_t fake_row(FakeMetadata *fake, Table table, const uint32_t *cells);
#define FAKE_ROW(fake, table, ...) fake_row(fake, table, (uint32_t[COLUMN_LIMIT]){__VA_ARGS__})

/* The metadata root and its streams. The MVID and the PDB id are both FAKE_ID. */
GByteArray *fake_metadata_bytes(const FakeMetadata *fake);
#define FAKE_ID ((const uint8_t *)"0123456789abcdefghij")

/* The same, read back. */
Tables *fake_metadata_tables(const FakeMetadata *fake);

/* Changes a few bytes at random, and sometimes cuts the end off. */
void damage_bytes(GByteArray *bytes, GRand *random);
