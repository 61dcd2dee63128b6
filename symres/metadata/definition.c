/* References are by name (ECMA-335 II.22.25 and II.22.38), so this compares what they spell. */
#include "symres/metadata/definition.h"

#include "symres/metadata/type_name.h"

enum {
    NESTING_LIMIT = 64,
};

const char *definition_assembly(const Tables *from, uint32_t type_ref)
{
    uint32_t scope = type_ref;
    for (unsigned depth = 0; depth < NESTING_LIMIT && TOKEN_TABLE(scope) == TABLE_TYPE_REF; depth++)
        scope = tables_token(from, scope, TYPE_REF_SCOPE);
    return tables_string(from, scope, ASSEMBLY_REF_NAME);
}

uint32_t definition_of_class(const Tables *in, const Tables *from, uint32_t type_ref)
{
    const char *name = tables_string(from, type_ref, TYPE_REF_NAME);
    g_autofree char *wanted = type_name_of_token(from, type_ref, nullptr);
    if (!name || !wanted)
        return 0;
    for (uint32_t row = 1; row <= tables_row_count(in, TABLE_TYPE_DEF); row++) {
        uint32_t token = TOKEN(TABLE_TYPE_DEF, row);
        if (g_strcmp0(tables_string(in, token, TYPE_DEF_NAME), name) != 0)
            continue;
        g_autofree char *spelled = type_name_of_token(in, token, nullptr);
        if (g_strcmp0(spelled, wanted) == 0)
            return token;
    }
    return 0;
}

/* The first method from `method` on that belongs to the class and has the name. */
static uint32_t next_named(Tables *in, uint32_t type_def, uint32_t method, const char *name)
{
    for (; type_def && name && tables_method_owner(in, method) == type_def; method++) {
        if (g_strcmp0(tables_string(in, method, METHOD_DEF_NAME), name) == 0)
            return method;
    }
    return 0;
}

uint32_t definition_of_name(Tables *in, uint32_t type_def, const char *name)
{
    uint32_t first = TOKEN(TABLE_METHOD_DEF, tables_cell(in, type_def, TYPE_DEF_METHODS));
    return next_named(in, type_def, first, name);
}

static uint32_t count_type_parameters(Cursor signature)
{
    return cursor_integer(&signature, 1) & SIGNATURE_GENERIC ? cursor_compressed(&signature) : 0;
}

uint32_t definition_of_method(Tables *in, uint32_t type_def, const Tables *from,
                              uint32_t member_ref)
{
    const char *name = tables_string(from, member_ref, MEMBER_REF_NAME);
    Cursor wanted = tables_blob(from, member_ref, MEMBER_REF_SIGNATURE);
    g_auto(GStrv) wanted_types = type_name_signature(from, wanted, nullptr);
    for (uint32_t method = definition_of_name(in, type_def, name); method && wanted_types;
         method = next_named(in, type_def, method + 1, name)) {
        Cursor signature = tables_blob(in, method, METHOD_DEF_SIGNATURE);
        g_auto(GStrv) types = type_name_signature(in, signature, nullptr);
        if (types && count_type_parameters(signature) == count_type_parameters(wanted) &&
            g_strv_equal((const char **)types, (const char **)wanted_types))
            return method;
    }
    return 0;
}

bool definition_has_this(const Tables *tables, uint32_t method)
{
    Cursor signature = tables_blob(tables, method, METHOD_DEF_SIGNATURE);
    return cursor_integer(&signature, 1) & SIGNATURE_HAS_THIS;
}

bool definition_is_value_type(Tables *tables, uint32_t method)
{
    uint32_t class = tables_method_owner(tables, method);
    g_autofree char *name = type_name_of_token(tables, class, nullptr);
    g_autofree char *base =
        type_name_of_token(tables, tables_token(tables, class, TYPE_DEF_EXTENDS), nullptr);
    return g_strcmp0(base, "System.Enum") == 0 ||
           (g_strcmp0(base, "System.ValueType") == 0 && g_strcmp0(name, "System.Enum") != 0);
}
