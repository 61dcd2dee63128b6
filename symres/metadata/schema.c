#include "symres/metadata/schema.h"

#include <glib.h>

/* What a column holds. */
enum {
    END,
    U16,
    U32,
    STRING, /* the heaps, in the order of their HeapSizes bits */
    GUID,
    BLOB,
    TYPE_DEF_OR_REF, /* the coded indexes of II.24.2.6 */
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    MEMBER_FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    TYPE_OR_METHOD_DEF,
    FIRST_INDEX, /* then a plain index into each table */
};
#define INDEX(table) (FIRST_INDEX + TABLE_##table)

enum {
    NO_TABLE = TABLE_COUNT - 1,
    CHOICE_LIMIT = 22
};

typedef struct {
    uint8_t count;
    uint8_t tables[CHOICE_LIMIT];
} Choice;

static const Choice choices[FIRST_INDEX] = {
    [TYPE_DEF_OR_REF] = {3, {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC}},
    [HAS_CONSTANT] = {3, {TABLE_FIELD, TABLE_PARAM, TABLE_PROPERTY}},
    /* clang-format off */
    [HAS_ATTRIBUTE] = {22, {TABLE_METHOD_DEF, TABLE_FIELD, TABLE_TYPE_REF, TABLE_TYPE_DEF,
                            TABLE_PARAM, TABLE_INTERFACE_IMPL, TABLE_MEMBER_REF, TABLE_MODULE,
                            TABLE_DECL_SECURITY, TABLE_PROPERTY, TABLE_EVENT,
                            TABLE_STAND_ALONE_SIG, TABLE_MODULE_REF, TABLE_TYPE_SPEC,
                            TABLE_ASSEMBLY, TABLE_ASSEMBLY_REF, TABLE_FILE, TABLE_EXPORTED_TYPE,
                            TABLE_MANIFEST_RESOURCE, TABLE_GENERIC_PARAM,
                            TABLE_GENERIC_PARAM_CONSTRAINT, TABLE_METHOD_SPEC}},
    /* clang-format on */
    [HAS_MARSHAL] = {2, {TABLE_FIELD, TABLE_PARAM}},
    [HAS_SECURITY] = {3, {TABLE_TYPE_DEF, TABLE_METHOD_DEF, TABLE_ASSEMBLY}},
    [MEMBER_PARENT] = {5,
                       {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_MODULE_REF, TABLE_METHOD_DEF,
                        TABLE_TYPE_SPEC}},
    [HAS_SEMANTICS] = {2, {TABLE_EVENT, TABLE_PROPERTY}},
    [METHOD_DEF_OR_REF] = {2, {TABLE_METHOD_DEF, TABLE_MEMBER_REF}},
    [MEMBER_FORWARDED] = {2, {TABLE_FIELD, TABLE_METHOD_DEF}},
    [IMPLEMENTATION] = {3, {TABLE_FILE, TABLE_ASSEMBLY_REF, TABLE_EXPORTED_TYPE}},
    [ATTRIBUTE_TYPE] = {5, {NO_TABLE, NO_TABLE, TABLE_METHOD_DEF, TABLE_MEMBER_REF, NO_TABLE}},
    [RESOLUTION_SCOPE] = {4, {TABLE_MODULE, TABLE_MODULE_REF, TABLE_ASSEMBLY_REF, TABLE_TYPE_REF}},
    [TYPE_OR_METHOD_DEF] = {2, {TABLE_TYPE_DEF, TABLE_METHOD_DEF}},
};

static const uint8_t columns[TABLE_KNOWN_COUNT][COLUMN_LIMIT] = {
    [TABLE_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [TABLE_TYPE_REF] = {RESOLUTION_SCOPE, STRING, STRING},
    [TABLE_TYPE_DEF] = {U32, STRING, STRING, TYPE_DEF_OR_REF, INDEX(FIELD), INDEX(METHOD_DEF)},
    [TABLE_FIELD_PTR] = {INDEX(FIELD)},
    [TABLE_FIELD] = {U16, STRING, BLOB},
    [TABLE_METHOD_PTR] = {INDEX(METHOD_DEF)},
    [TABLE_METHOD_DEF] = {U32, U16, U16, STRING, BLOB, INDEX(PARAM)},
    [TABLE_PARAM_PTR] = {INDEX(PARAM)},
    [TABLE_PARAM] = {U16, U16, STRING},
    [TABLE_INTERFACE_IMPL] = {INDEX(TYPE_DEF), TYPE_DEF_OR_REF},
    [TABLE_MEMBER_REF] = {MEMBER_PARENT, STRING, BLOB},
    [TABLE_CONSTANT] = {U16, HAS_CONSTANT, BLOB},
    [TABLE_CUSTOM_ATTRIBUTE] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},
    [TABLE_FIELD_MARSHAL] = {HAS_MARSHAL, BLOB},
    [TABLE_DECL_SECURITY] = {U16, HAS_SECURITY, BLOB},
    [TABLE_CLASS_LAYOUT] = {U16, U32, INDEX(TYPE_DEF)},
    [TABLE_FIELD_LAYOUT] = {U32, INDEX(FIELD)},
    [TABLE_STAND_ALONE_SIG] = {BLOB},
    [TABLE_EVENT_MAP] = {INDEX(TYPE_DEF), INDEX(EVENT)},
    [TABLE_EVENT_PTR] = {INDEX(EVENT)},
    [TABLE_EVENT] = {U16, STRING, TYPE_DEF_OR_REF},
    [TABLE_PROPERTY_MAP] = {INDEX(TYPE_DEF), INDEX(PROPERTY)},
    [TABLE_PROPERTY_PTR] = {INDEX(PROPERTY)},
    [TABLE_PROPERTY] = {U16, STRING, BLOB},
    [TABLE_METHOD_SEMANTICS] = {U16, INDEX(METHOD_DEF), HAS_SEMANTICS},
    [TABLE_METHOD_IMPL] = {INDEX(TYPE_DEF), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF},
    [TABLE_MODULE_REF] = {STRING},
    [TABLE_TYPE_SPEC] = {BLOB},
    [TABLE_IMPL_MAP] = {U16, MEMBER_FORWARDED, STRING, INDEX(MODULE_REF)},
    [TABLE_FIELD_RVA] = {U32, INDEX(FIELD)},
    [TABLE_ENC_LOG] = {U32, U32},
    [TABLE_ENC_MAP] = {U32},
    [TABLE_ASSEMBLY] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},
    [TABLE_ASSEMBLY_PROCESSOR] = {U32},
    [TABLE_ASSEMBLY_OS] = {U32, U32, U32},
    [TABLE_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},
    [TABLE_ASSEMBLY_REF_PROCESSOR] = {U32, INDEX(ASSEMBLY_REF)},
    [TABLE_ASSEMBLY_REF_OS] = {U32, U32, U32, INDEX(ASSEMBLY_REF)},
    [TABLE_FILE] = {U32, STRING, BLOB},
    [TABLE_EXPORTED_TYPE] = {U32, U32, STRING, STRING, IMPLEMENTATION},
    [TABLE_MANIFEST_RESOURCE] = {U32, U32, STRING, IMPLEMENTATION},
    [TABLE_NESTED_CLASS] = {INDEX(TYPE_DEF), INDEX(TYPE_DEF)},
    [TABLE_GENERIC_PARAM] = {U16, U16, TYPE_OR_METHOD_DEF, STRING},
    [TABLE_METHOD_SPEC] = {METHOD_DEF_OR_REF, BLOB},
    [TABLE_GENERIC_PARAM_CONSTRAINT] = {INDEX(GENERIC_PARAM), TYPE_DEF_OR_REF},
    [TABLE_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TABLE_METHOD_DEBUG_INFORMATION] = {INDEX(DOCUMENT), BLOB},
};

static unsigned kind_of(Column column)
{
    return columns[COLUMN_TABLE(column)][COLUMN_INDEX(column)];
}

/* A plain index is a choice of one table, which takes no tag bits. */
static Choice choice_of(Column column)
{
    unsigned kind = kind_of(column);
    return kind < FIRST_INDEX ? choices[kind] : (Choice){1, {kind - FIRST_INDEX}};
}

static unsigned tag_bits(const Choice *choice)
{
    return choice->count > 1 ? g_bit_storage(choice->count - 1) : 0;
}

unsigned schema_column_width(Column column, const SchemaSizes *sizes)
{
    static const uint8_t fixed[] = {[END] = 0, [U16] = 2, [U32] = 4};
    unsigned kind = kind_of(column);
    if (kind < STRING)
        return fixed[kind];
    if (kind <= BLOB)
        return sizes->wide_heaps >> (kind - STRING) & 1 ? 4 : 2;
    Choice choice = choice_of(column);
    for (unsigned i = 0; i < choice.count; i++)
        if (choice.tables[i] != NO_TABLE &&
            sizes->rows[choice.tables[i]] >> (16 - tag_bits(&choice)))
            return 4;
    return 2;
}

uint32_t schema_decode_token(Column column, uint32_t cell)
{
    Choice choice = choice_of(column);
    unsigned bits = tag_bits(&choice);
    uint32_t tag = cell & ((1U << bits) - 1);
    uint32_t row = cell >> bits;
    return tag < choice.count && row && row <= TOKEN_ROW_LIMIT ? TOKEN(choice.tables[tag], row) : 0;
}

uint32_t schema_encode_token(Column column, uint32_t token)
{
    Choice choice = choice_of(column);
    for (unsigned tag = 0; tag < choice.count; tag++)
        if (choice.tables[tag] == TOKEN_TABLE(token))
            return TOKEN_ROW(token) << tag_bits(&choice) | tag;
    return 0;
}
