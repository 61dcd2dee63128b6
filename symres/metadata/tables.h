/* The tables and heaps of an assembly or a Portable PDB. A row is decoded when it is asked for. */
#pragma once

#include "symres/metadata/cursor.h"
#include "symres/metadata/extent.h"
#include "symres/metadata/schema.h"

typedef struct Tables Tables;

/* `root` starts at the metadata's "BSJB" signature. Keeps no reference to it. */
Tables *tables_read(const Extent *root, GError **error);
void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

uint32_t tables_row_count(const Tables *tables, Table table);

/*
 * The cell of `column` in the row that `token` names. If the token is of another table, or there
 * is no such row or heap entry, these give 0, nullptr or a failed cursor.
 */
uint32_t tables_cell(const Tables *tables, uint32_t token, Column column);
uint32_t tables_token(const Tables *tables, uint32_t token, Column column);
const char *tables_string(const Tables *tables, uint32_t token, Column column);
Cursor tables_blob(const Tables *tables, uint32_t token, Column column);

Cursor tables_blob_at(const Tables *tables, uint32_t offset);

/* In a table sorted by `column`, the first row that refers to `target`, as a token; or 0. */
uint32_t tables_find(const Tables *tables, Column column, uint32_t target);

/* The TypeDef that declares a MethodDef, or 0. */
uint32_t tables_method_owner(Tables *tables, uint32_t method);

/* GUID_SIZE bytes, or nullptr. Mono takes the first GUID of the heap, whatever the Module row says.
 */
const uint8_t *tables_mvid(const Tables *tables);

/* The #Pdb stream, which starts with the PDB's id. Empty in an assembly. */
Cursor tables_pdb_stream(const Tables *tables);
