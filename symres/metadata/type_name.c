/*
 * Mono spells a type in mono_type_get_desc (debug-helpers.c), from the structures that it parsed
 * out of a signature (ECMA-335 II.23.2). This goes from the signature to the same text directly,
 * and so repeats what the parser loses: an array's element has no custom modifiers, and the core
 * library's System.Int32 and its like become keywords.
 */
#include "symres/metadata/type_name.h"

enum {
    DEPTH_LIMIT = 64,
    MODIFIER_LIMIT = 64,    /* as in Mono */
    TEXT_LIMIT = 1 << 16,   /* bytes in one type, or in all the types of one signature */
    PARAMETER_LIMIT = 1024, /* type parameters of one class or method */
    SIGNATURE_KIND_MASK = 0x0f,
    SIGNATURE_FIELD = 0x06,
    SIGNATURE_INSTANTIATION = 0x0a,
};

typedef struct {
    const Tables *tables;
    TypeArguments arguments;
    GString *text;
    size_t spent; /* bounds the work, since TypeSpecs that share parts can grow exponentially */
    unsigned depth;
    bool in_array;
} Speller;

static bool spell_type(Speller *speller, Cursor *signature);

static bool put(Speller *speller, const char *text)
{
    if (!text)
        return false;
    size_t length = strlen(text);
    g_string_append_len(speller->text, text, length);
    speller->spent += MAX(length, 1);
    return speller->spent <= TEXT_LIMIT;
}

typedef struct {
    const char *name, *name_space;
    uint32_t enclosing; /* or 0 */
} ClassRow;

static bool read_class(const Tables *tables, uint32_t token, ClassRow *row)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE_DEF) {
        uint32_t nesting = tables_find(tables, NESTED_CLASS_NESTED, token);
        *row = (ClassRow){tables_string(tables, token, TYPE_DEF_NAME),
                          tables_string(tables, token, TYPE_DEF_NAMESPACE),
                          tables_token(tables, nesting, NESTED_CLASS_ENCLOSING)};
    } else {
        uint32_t scope = tables_token(tables, token, TYPE_REF_SCOPE);
        *row = (ClassRow){tables_string(tables, token, TYPE_REF_NAME),
                          tables_string(tables, token, TYPE_REF_NAMESPACE),
                          TOKEN_TABLE(scope) == TABLE_TYPE_REF ? scope : 0};
    }
    return row->name && row->name_space;
}

/* A reference to System.Int32 is taken to reach the core library, through whichever facade. */
static const char *class_keyword(const Tables *tables, uint32_t token, const ClassRow *row)
{
    if (row->enclosing || !g_str_equal(row->name_space, "System"))
        return nullptr;
    const char *assembly = tables_string(tables, TOKEN(TABLE_ASSEMBLY, 1), ASSEMBLY_NAME);
    if (TOKEN_TABLE(token) == TABLE_TYPE_DEF && g_strcmp0(assembly, "mscorlib") != 0)
        return nullptr;
    return type_name_keyword_of_class(row->name);
}

static bool spell_class(Speller *speller, const ClassRow *row, unsigned depth)
{
    ClassRow outer;
    if (row->enclosing &&
        !(depth < DEPTH_LIMIT && read_class(speller->tables, row->enclosing, &outer) &&
          spell_class(speller, &outer, depth + 1) && put(speller, "/")))
        return false;
    if (*row->name_space && !(put(speller, row->name_space) && put(speller, ".")))
        return false;
    return put(speller, row->name);
}

static bool spell_token(Speller *speller, uint32_t token)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC) {
        Cursor signature = tables_blob(speller->tables, token, TYPE_SPEC_SIGNATURE);
        return spell_type(speller, &signature);
    }
    ClassRow row;
    if (!read_class(speller->tables, token, &row))
        return false;
    const char *keyword = class_keyword(speller->tables, token, &row);
    return keyword ? put(speller, keyword) : spell_class(speller, &row, 0);
}

/* Signatures encode a type's token as the Extends column does. */
static uint32_t read_token(Cursor *signature)
{
    return schema_decode_token(TYPE_DEF_EXTENDS, cursor_compressed(signature));
}

static bool spell_variable(Speller *speller, uint32_t index, GStrv arguments, const char *prefix)
{
    if (!arguments) {
        g_autofree char *anonymous = g_strdup_printf("%s%u", prefix, index);
        return put(speller, anonymous);
    }
    return index < g_strv_length(arguments) && put(speller, arguments[index]);
}

static bool spell_instance(Speller *speller, Cursor *signature)
{
    if (!spell_type(speller, signature) || !put(speller, "<"))
        return false;
    /* Type arguments are kept as they were parsed, even inside an array. */
    speller->in_array = false;
    uint32_t count = cursor_compressed(signature);
    for (uint32_t i = 0; i < count; i++)
        if ((i && !put(speller, ", ")) || !spell_type(speller, signature))
            return false;
    return put(speller, ">");
}

static bool spell_array(Speller *speller, Cursor *signature, bool has_shape)
{
    speller->in_array = true;
    if (!spell_type(speller, signature) || !put(speller, "["))
        return false;
    for (uint32_t rank = has_shape ? cursor_compressed(signature) : 1; rank > 1; rank--)
        if (!put(speller, ","))
            return false;
    for (int list = 0; has_shape && list < 2; list++) /* sizes, then lower bounds */
        for (uint32_t count = cursor_compressed(signature); count; count--) {
            cursor_compressed(signature);
            if (signature->failed || ++speller->spent > TEXT_LIMIT)
                return false;
        }
    return put(speller, "]");
}

/* How many types follow the head of a method signature; 0 if it is something else. */
static uint32_t read_signature_head(Cursor *signature)
{
    unsigned flags = cursor_integer(signature, 1);
    if (flags & SIGNATURE_GENERIC)
        cursor_compressed(signature);
    uint32_t parameters = cursor_compressed(signature);
    return signature->failed || (flags & SIGNATURE_KIND_MASK) == SIGNATURE_FIELD ? 0
                                                                                 : parameters + 1;
}

static bool spell_function_pointer(Speller *speller, Cursor *signature)
{
    size_t start = speller->text->len;
    for (uint32_t count = read_signature_head(signature); count; count--)
        if (!spell_type(speller, signature))
            return false;
    g_string_truncate(speller->text, start);
    return put(speller, "*()");
}

static bool spell_element(Speller *speller, unsigned element, Cursor *signature)
{
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUETYPE:
        return spell_token(speller, read_token(signature));
    case ELEMENT_GENERICINST:
        return spell_instance(speller, signature);
    case ELEMENT_ARRAY:
    case ELEMENT_SZARRAY:
        return spell_array(speller, signature, element == ELEMENT_ARRAY);
    case ELEMENT_PTR:
        return spell_type(speller, signature) && put(speller, "*");
    case ELEMENT_FNPTR:
        return spell_function_pointer(speller, signature);
    case ELEMENT_VAR:
        return spell_variable(speller, cursor_compressed(signature), speller->arguments.of_class,
                              "!");
    case ELEMENT_MVAR:
        return spell_variable(speller, cursor_compressed(signature), speller->arguments.of_method,
                              "!!");
    default:
        return put(speller, type_name_keyword(element));
    }
}

/* What may stand before a type, in any order. */
typedef struct {
    bool by_reference;
    unsigned count;
    struct {
        uint32_t token;
        bool required;
    } modifiers[MODIFIER_LIMIT];
} Prefix;

/* Gives the element type that follows the prefix, or 0. */
static unsigned read_prefix(Speller *speller, Cursor *signature, Prefix *prefix)
{
    prefix->by_reference = false;
    prefix->count = 0;
    while (++speller->spent <= TEXT_LIMIT) {
        unsigned element = cursor_integer(signature, 1);
        if (element == ELEMENT_CMOD_REQD || element == ELEMENT_CMOD_OPT) {
            if (prefix->count == MODIFIER_LIMIT)
                break;
            prefix->modifiers[prefix->count].token = read_token(signature);
            prefix->modifiers[prefix->count++].required = element == ELEMENT_CMOD_REQD;
        } else if (element == ELEMENT_BYREF) {
            prefix->by_reference = true;
        } else if (element != ELEMENT_PINNED && element != ELEMENT_SENTINEL) {
            return element;
        }
    }
    return 0;
}

static bool spell_modifiers(Speller *speller, const Prefix *prefix)
{
    for (unsigned i = prefix->count; i-- > 0;)
        if (!put(speller, prefix->modifiers[i].required ? " modreq(" : " modopt(") ||
            !spell_token(speller, prefix->modifiers[i].token) || !put(speller, ")"))
            return false;
    return true;
}

static bool spell_type(Speller *speller, Cursor *signature)
{
    if (speller->depth == DEPTH_LIMIT)
        return false;
    speller->depth++;
    bool in_array = speller->in_array;
    Prefix prefix;
    bool spelled = spell_element(speller, read_prefix(speller, signature, &prefix), signature) &&
                   (in_array || spell_modifiers(speller, &prefix)) &&
                   (!prefix.by_reference || put(speller, "&"));
    speller->in_array = in_array;
    speller->depth--;
    return spelled && !signature->failed;
}

static Speller new_speller(const Tables *tables, const TypeArguments *arguments, GString *text)
{
    return (Speller){
        .tables = tables, .arguments = arguments ? *arguments : (TypeArguments){}, .text = text};
}

char *type_name_of_token(const Tables *tables, uint32_t token, const TypeArguments *arguments)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    Speller speller = new_speller(tables, arguments, text);
    return spell_token(&speller, token) ? g_string_free(g_steal_pointer(&text), false) : nullptr;
}

static GStrv spell_list(const Tables *tables, Cursor *signature, uint32_t count,
                        const TypeArguments *arguments)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    Speller speller = new_speller(tables, arguments, text);
    for (uint32_t i = 0; i < count; i++) {
        if (!spell_type(&speller, signature))
            return nullptr;
        g_strv_builder_add(list, text->str);
        g_string_truncate(text, 0);
    }
    return count ? g_strv_builder_end(list) : nullptr;
}

GStrv type_name_signature(const Tables *tables, Cursor signature, const TypeArguments *arguments)
{
    return spell_list(tables, &signature, read_signature_head(&signature), arguments);
}

GStrv type_name_arguments(const Tables *tables, uint32_t token, const TypeArguments *arguments)
{
    bool of_method = TOKEN_TABLE(token) == TABLE_METHOD_SPEC;
    Cursor signature =
        tables_blob(tables, token, of_method ? METHOD_SPEC_ARGUMENTS : TYPE_SPEC_SIGNATURE);
    if (cursor_integer(&signature, 1) !=
        (of_method ? SIGNATURE_INSTANTIATION : ELEMENT_GENERICINST))
        return nullptr;
    if (!of_method) {
        cursor_take(&signature, 1); /* class or value type */
        read_token(&signature);
    }
    uint32_t count = cursor_compressed(&signature);
    return count <= PARAMETER_LIMIT ? spell_list(tables, &signature, count, arguments) : nullptr;
}

GStrv type_name_parameters(const Tables *tables, uint32_t token)
{
    uint32_t first = tables_find(tables, GENERIC_PARAM_OWNER, token);
    if (!first)
        return nullptr;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    size_t length = 0;
    for (uint32_t row = first; tables_token(tables, row, GENERIC_PARAM_OWNER) == token; row++) {
        const char *name = tables_string(tables, row, GENERIC_PARAM_NAME);
        length += name ? strlen(name) : 0;
        if (!name || length > TEXT_LIMIT || row - first == PARAMETER_LIMIT)
            return nullptr;
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

/* The class at the heart of a TypeSpec, or 0. */
static uint32_t class_of_spec(const Tables *tables, uint32_t token, unsigned *element)
{
    Cursor signature = tables_blob(tables, token, TYPE_SPEC_SIGNATURE);
    for (unsigned depth = 0; depth < DEPTH_LIMIT; depth++) {
        *element = cursor_integer(&signature, 1);
        if (*element != ELEMENT_GENERICINST && *element != ELEMENT_SZARRAY &&
            *element != ELEMENT_ARRAY && *element != ELEMENT_PTR)
            break;
    }
    return *element == ELEMENT_CLASS || *element == ELEMENT_VALUETYPE ? read_token(&signature) : 0;
}

const char *type_name_namespace(const Tables *tables, uint32_t token)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC) {
        unsigned element;
        token = class_of_spec(tables, token, &element);
        if (!token)
            return type_name_keyword(element) ? "System" : "";
    }
    ClassRow row = {.enclosing = token};
    for (unsigned depth = 0; depth <= DEPTH_LIMIT && read_class(tables, row.enclosing, &row);
         depth++)
        if (!row.enclosing)
            return row.name_space;
    return nullptr;
}
