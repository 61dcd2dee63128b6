/* The tables and columns of ECMA-335 II.22 and of the Portable PDB format. */
#pragma once

#include <stdint.h>

typedef enum {
    TABLE_MODULE,
    TABLE_TYPE_REF,
    TABLE_TYPE_DEF,
    TABLE_FIELD_PTR,
    TABLE_FIELD,
    TABLE_METHOD_PTR,
    TABLE_METHOD_DEF,
    TABLE_PARAM_PTR,
    TABLE_PARAM,
    TABLE_INTERFACE_IMPL,
    TABLE_MEMBER_REF,
    TABLE_CONSTANT,
    TABLE_CUSTOM_ATTRIBUTE,
    TABLE_FIELD_MARSHAL,
    TABLE_DECL_SECURITY,
    TABLE_CLASS_LAYOUT,
    TABLE_FIELD_LAYOUT,
    TABLE_STAND_ALONE_SIG,
    TABLE_EVENT_MAP,
    TABLE_EVENT_PTR,
    TABLE_EVENT,
    TABLE_PROPERTY_MAP,
    TABLE_PROPERTY_PTR,
    TABLE_PROPERTY,
    TABLE_METHOD_SEMANTICS,
    TABLE_METHOD_IMPL,
    TABLE_MODULE_REF,
    TABLE_TYPE_SPEC,
    TABLE_IMPL_MAP,
    TABLE_FIELD_RVA,
    TABLE_ENC_LOG,
    TABLE_ENC_MAP,
    TABLE_ASSEMBLY,
    TABLE_ASSEMBLY_PROCESSOR,
    TABLE_ASSEMBLY_OS,
    TABLE_ASSEMBLY_REF,
    TABLE_ASSEMBLY_REF_PROCESSOR,
    TABLE_ASSEMBLY_REF_OS,
    TABLE_FILE,
    TABLE_EXPORTED_TYPE,
    TABLE_MANIFEST_RESOURCE,
    TABLE_NESTED_CLASS,
    TABLE_GENERIC_PARAM,
    TABLE_METHOD_SPEC,
    TABLE_GENERIC_PARAM_CONSTRAINT,
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_DEBUG_INFORMATION,
    TABLE_KNOWN_COUNT, /* later tables are never read, so their layout does not matter */
    TABLE_COUNT = 64,
} Table;

/* A token is a table and a row, counted from 1. */
#define TOKEN_ROW_LIMIT 0xffffffU
#define TOKEN(table, row) ((uint32_t)(table) << 24 | (row))
#define TOKEN_TABLE(token) ((Table)((token) >> 24))
#define TOKEN_ROW(token) (TOKEN_ROW_LIMIT & (token))

#define GUID_SIZE 16

#define COLUMN_LIMIT 9
#define COLUMN(table, index) ((table) << 4 | (index))
#define COLUMN_TABLE(column) ((Table)((column) >> 4))
#define COLUMN_INDEX(column) (15 & (column))

/* The columns that are read. */
typedef enum {
    MODULE_NAME = COLUMN(TABLE_MODULE, 1),
    TYPE_REF_SCOPE = COLUMN(TABLE_TYPE_REF, 0),
    TYPE_REF_NAME,
    TYPE_REF_NAMESPACE,
    TYPE_DEF_NAME = COLUMN(TABLE_TYPE_DEF, 1),
    TYPE_DEF_NAMESPACE,
    TYPE_DEF_EXTENDS,
    TYPE_DEF_METHODS = COLUMN(TABLE_TYPE_DEF, 5),
    METHOD_PTR_METHOD = COLUMN(TABLE_METHOD_PTR, 0),
    METHOD_DEF_RVA = COLUMN(TABLE_METHOD_DEF, 0),
    METHOD_DEF_NAME = COLUMN(TABLE_METHOD_DEF, 3),
    METHOD_DEF_SIGNATURE,
    MEMBER_REF_PARENT = COLUMN(TABLE_MEMBER_REF, 0),
    MEMBER_REF_NAME,
    MEMBER_REF_SIGNATURE,
    TYPE_SPEC_SIGNATURE = COLUMN(TABLE_TYPE_SPEC, 0),
    ASSEMBLY_NAME = COLUMN(TABLE_ASSEMBLY, 7),
    ASSEMBLY_REF_NAME = COLUMN(TABLE_ASSEMBLY_REF, 6),
    NESTED_CLASS_NESTED = COLUMN(TABLE_NESTED_CLASS, 0),
    NESTED_CLASS_ENCLOSING,
    GENERIC_PARAM_OWNER = COLUMN(TABLE_GENERIC_PARAM, 2),
    GENERIC_PARAM_NAME,
    METHOD_SPEC_METHOD = COLUMN(TABLE_METHOD_SPEC, 0),
    METHOD_SPEC_ARGUMENTS,
    DOCUMENT_NAME = COLUMN(TABLE_DOCUMENT, 0),
    METHOD_DEBUG_DOCUMENT = COLUMN(TABLE_METHOD_DEBUG_INFORMATION, 0),
    METHOD_DEBUG_POINTS,
} Column;

/* What decides the width of columns. */
typedef struct {
    uint32_t rows[TABLE_COUNT];
    uint8_t wide_heaps; /* the HeapSizes byte of the table stream */
} SchemaSizes;

/* In bytes; 0 past the table's last column. */
unsigned schema_column_width(Column column, const SchemaSizes *sizes);

/* The token that a cell of an index or coded index column stands for; 0 if there is none. */
uint32_t schema_decode_token(Column column, uint32_t cell);

/* The reverse, for a token that the column can hold. */
uint32_t schema_encode_token(Column column, uint32_t token);
