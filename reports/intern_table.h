/* Gives each distinct key a small id, from 1 up in order of arrival, and keeps the keys in rows. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct InternTable InternTable;

/* A row is a key, compared as bytes, then the caller's own data up to `row_size`, zero at first. */
InternTable *intern_table_new(size_t key_size, size_t row_size);
void intern_table_free(InternTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InternTable, intern_table_free)

uint32_t intern_table_add(InternTable *table, const void *key);
uint32_t intern_table_find(const InternTable *table, const void *key); /* or 0 */
uint32_t intern_table_count(const InternTable *table);

/* Valid until the next addition. Row 0 is all zeros. */
void *intern_table_row(const InternTable *table, uint32_t id);

/* Seeded anew in each run, so that no file can be built to collide. */
uint32_t intern_hash(const void *bytes, size_t size);
guint intern_hash_string(gconstpointer text); /* a GHashFunc */
