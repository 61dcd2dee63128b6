/* Follows mono_method_get_name_full (debug-helpers.c), which --jitmap calls for each method. */
#include "symres/metadata/method_name.h"

void method_name_free(MethodName *name)
{
    if (!name)
        return;
    g_free(name->class_name);
    g_free(name->name_space);
    g_free(name->name);
    g_strfreev(name->type_arguments);
    g_strfreev(name->signature);
    g_free(name);
}

static void append_arguments(GString *text, GStrv arguments)
{
    if (!arguments)
        return;
    g_autofree char *list = g_strjoinv(", ", arguments);
    g_string_append_printf(text, "<%s>", list);
}

static void read_definition(MethodName *name, Tables *tables, uint32_t token, GStrv of_class)
{
    uint32_t owner = tables_method_owner(tables, token);
    g_autofree char *class_name = type_name_of_token(tables, owner, nullptr);
    if (!class_name)
        return;
    GString *instance = g_string_new(class_name);
    append_arguments(instance, of_class);
    name->class_name = g_string_free(instance, false);
    name->name_space = g_strdup(type_name_namespace(tables, owner));
    name->name = g_strdup(tables_string(tables, token, METHOD_DEF_NAME));

    g_auto(GStrv) class_parameters = of_class ? nullptr : type_name_parameters(tables, owner);
    if (!name->type_arguments)
        name->type_arguments = type_name_parameters(tables, token);
    TypeArguments own = {of_class ? of_class : class_parameters, name->type_arguments};
    name->signature =
        type_name_signature(tables, tables_blob(tables, token, METHOD_DEF_SIGNATURE), &own);
}

static void read_reference(MethodName *name, Tables *tables, uint32_t token,
                           const TypeArguments *caller)
{
    uint32_t parent = tables_token(tables, token, MEMBER_REF_PARENT);
    if (TOKEN_TABLE(parent) == TABLE_METHOD_DEF) { /* the call site of a vararg method */
        read_definition(name, tables, parent, nullptr);
        return;
    }
    Cursor signature = tables_blob(tables, token, MEMBER_REF_SIGNATURE);
    if (signature.left && *signature.at & SIGNATURE_GENERIC && !name->type_arguments)
        return;
    name->class_name = type_name_of_token(tables, parent, caller);
    name->name_space = g_strdup(type_name_namespace(tables, parent));
    name->name = g_strdup(tables_string(tables, token, MEMBER_REF_NAME));

    /* In the methods of an array type, a type parameter is the caller's. */
    g_auto(GStrv) of_class = type_name_arguments(tables, parent, caller);
    TypeArguments own = {of_class, name->type_arguments};
    name->signature =
        type_name_signature(tables, signature, of_class || name->type_arguments ? &own : caller);
}

MethodName *method_name_read(Tables *tables, uint32_t token, const TypeArguments *arguments)
{
    g_autoptr(MethodName) name = g_new0(MethodName, 1);
    GStrv of_class = nullptr;
    if (TOKEN_TABLE(token) == TABLE_METHOD_SPEC) {
        name->type_arguments = type_name_arguments(tables, token, arguments);
        if (!name->type_arguments)
            return nullptr;
        token = tables_token(tables, token, METHOD_SPEC_METHOD);
    } else if (TOKEN_TABLE(token) == TABLE_METHOD_DEF && arguments) {
        name->type_arguments = g_strdupv(arguments->of_method);
        of_class = arguments->of_class;
    }
    if (TOKEN_TABLE(token) == TABLE_MEMBER_REF)
        read_reference(name, tables, token, arguments);
    else
        read_definition(name, tables, token, of_class);
    bool whole = name->class_name && name->name_space && name->name && name->signature;
    return whole ? g_steal_pointer(&name) : nullptr;
}

char *method_name_spell(const MethodName *name)
{
    GString *text = g_string_new(name->class_name);
    g_string_append_c(text, ':');
    g_string_append(text, name->name);
    append_arguments(text, name->type_arguments);
    g_autofree char *parameters = g_strjoinv(",", name->signature + 1);
    g_string_append_c(g_string_append(g_string_append(text, " ("), parameters), ')');
    return g_string_free(text, false);
}
