/*
 * Reads what encode_klass_ref, encode_type and encode_signature in Mono's AOT compiler write: much
 * like ECMA-335's signatures, but with classes named by assembly and row, and with the type
 * variables of shared code, which carry the kind of type that may stand for them.
 */
#include "symres/metadata/definition.h"
#include "symres/mono/aot_decoder.h"

/* MONO_AOT_TYPEREF_* */
enum {
    CLASS_ROW_IN_FIRST_ASSEMBLY = 1,
    CLASS_ROW,
    CLASS_TYPE_SPEC,
    CLASS_INSTANCE,
    CLASS_VARIABLE,
    CLASS_ARRAY,
    CLASS_IN_BLOB,
    CLASS_POINTER,
};

enum {
    ELEMENT_OBJECT = 0x1c,
    RANK_LIMIT = 32, /* as in Mono */
};

static char *decode_type(AotDecoder *decoder, AotReader *reader, unsigned *element);

void aot_class_clear(AotClass *class)
{
    g_free(class->name);
    g_strfreev(class->arguments);
    g_free(class->element);
}

static char *decode_class_name(AotDecoder *decoder, AotReader *reader)
{
    g_auto(AotClass) class = {};
    return aot_decode_class(decoder, reader, &class) ? g_steal_pointer(&class.name) : nullptr;
}

static char *decode_type_name(AotDecoder *decoder, AotReader *reader)
{
    unsigned element;
    return decode_type(decoder, reader, &element);
}

static GStrv decode_list(AotDecoder *decoder, AotReader *reader, uint32_t count,
                         char *(*decode)(AotDecoder *, AotReader *))
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = decode(decoder, reader);
        if (!name)
            return nullptr;
        g_strv_builder_add(list, name);
    }
    return count ? g_strv_builder_end(list) : nullptr;
}

static GStrv decode_arguments(AotDecoder *decoder, AotReader *reader)
{
    return decode_list(decoder, reader, aot_read_value(reader), decode_class_name);
}

/* From 6.x on, each distinct list of arguments is written once and referred to by its offset. */
static GStrv decode_shared_arguments(AotDecoder *decoder, AotReader *reader)
{
    if (!decoder->file->format->shares_arguments)
        return decode_arguments(decoder, reader);
    AotReader shared = aot_reader_in(decoder->file, AOT_BLOB, aot_read_value(reader));
    return decode_arguments(decoder, &shared);
}

bool aot_decode_context(AotDecoder *decoder, AotReader *reader, TypeArguments *arguments)
{
    GStrv *lists[] = {&arguments->of_class, &arguments->of_method};
    bool has_flags = decoder->file->format->shares_arguments;
    uint32_t flags = has_flags ? aot_read_value(reader) : 0;
    for (unsigned i = 0; i < G_N_ELEMENTS(lists); i++) {
        AotReader after_count = *reader;
        if (has_flags ? flags & 1 << i : aot_read_value(&after_count)) {
            *lists[i] = decode_shared_arguments(decoder, reader);
            if (!*lists[i])
                return false;
        } else {
            *reader = after_count;
        }
    }
    return !reader->failed;
}

static char *spell_instance(const char *definition, GStrv arguments)
{
    if (!definition || !arguments)
        return nullptr;
    g_autofree char *list = g_strjoinv(", ", arguments);
    return g_strdup_printf("%s<%s>", definition, list);
}

static char *spell_array(const char *element, uint32_t rank)
{
    if (!element || !rank || rank > RANK_LIMIT)
        return nullptr;
    g_autofree char *commas = g_strnfill(rank - 1, ',');
    return g_strdup_printf("%s[%s]", element, commas);
}

/* As get_shared_gparam_name: T_REF, T_INT and so on. */
static char *decode_shared_variable(AotDecoder *decoder, AotReader *reader)
{
    static const char *const suffixes[] = {[ELEMENT_VALUETYPE] = "GSHAREDVT",
                                           [ELEMENT_GENERICINST] = "INST",
                                           [ELEMENT_OBJECT] = "REF"};
    unsigned element;
    g_autofree char *constraint = decode_type(decoder, reader, &element);
    g_autofree char *variable = constraint ? decode_class_name(decoder, reader) : nullptr;
    if (!variable)
        return nullptr;
    bool special = element < G_N_ELEMENTS(suffixes) && suffixes[element];
    g_autofree char *suffix = g_ascii_strup(special ? suffixes[element] : constraint, -1);
    return g_strdup_printf("%s_%s", variable, suffix);
}

static GStrv decode_owner_parameters(AotDecoder *decoder, AotReader *reader)
{
    if (aot_read_value(reader)) {
        g_auto(AotMethodRef) method = {};
        bool known = aot_decode_method(decoder, reader, &method);
        return known ? g_steal_pointer(&method.name->type_arguments) : nullptr;
    }
    g_auto(AotClass) class = {};
    if (!aot_decode_class(decoder, reader, &class) || !class.row.assembly)
        return nullptr;
    return type_name_parameters(assembly_tables(class.row.assembly), class.row.token);
}

static char *decode_variable(AotDecoder *decoder, AotReader *reader)
{
    if (aot_read_value(reader))
        return decode_shared_variable(decoder, reader);
    uint32_t element = aot_read_value(reader);
    uint32_t position = aot_read_value(reader);
    if (!aot_read_value(reader))
        return g_strdup_printf("%s%u", element == ELEMENT_MVAR ? "!!" : "!", position);
    g_auto(GStrv) names = decode_owner_parameters(decoder, reader);
    return names && position < g_strv_length(names) ? g_strdup(names[position]) : nullptr;
}

static char *read_row(Assembly *assembly, uint32_t token, AotClass *class)
{
    class->row = (AotToken){assembly, token};
    if (!assembly)
        return nullptr;
    const Tables *tables = assembly_tables(assembly);
    if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC)
        class->arguments = type_name_arguments(tables, token, nullptr);
    return type_name_of_token(tables, token, nullptr);
}

static char *decode_composite(AotDecoder *decoder, AotReader *reader, bool array, AotClass *class)
{
    class->rank = array ? aot_read_value(reader) : 0;
    g_auto(AotClass) inner = {};
    if (!aot_decode_class(decoder, reader, &inner))
        return nullptr;
    class->row = inner.row;
    if (array) {
        class->element = g_steal_pointer(&inner.name);
        return spell_array(class->element, class->rank);
    }
    class->arguments = decode_shared_arguments(decoder, reader);
    return spell_instance(inner.name, class->arguments);
}

static char *decode_class(AotDecoder *decoder, AotReader *reader, AotClass *class)
{
    uint32_t kind = aot_read_value(reader);
    switch (kind) {
    case CLASS_ROW_IN_FIRST_ASSEMBLY:
    case CLASS_ROW: {
        uint32_t token = TOKEN(TABLE_TYPE_DEF, aot_read_value(reader));
        uint32_t number = kind == CLASS_ROW_IN_FIRST_ASSEMBLY ? 0 : aot_read_value(reader);
        return read_row(aot_decoder_assembly(decoder, number), token, class);
    }
    case CLASS_TYPE_SPEC:
        return read_row(aot_decoder_own_assembly(decoder), aot_read_value(reader), class);
    case CLASS_INSTANCE:
    case CLASS_ARRAY:
        return decode_composite(decoder, reader, kind == CLASS_ARRAY, class);
    case CLASS_VARIABLE:
        return decode_variable(decoder, reader);
    case CLASS_IN_BLOB: {
        AotReader shared = aot_reader_in(decoder->file, AOT_BLOB, aot_read_value(reader));
        return aot_decode_class(decoder, &shared, class) ? class->name : nullptr;
    }
    case CLASS_POINTER:
        return decode_type_name(decoder, reader);
    default:
        return nullptr;
    }
}

bool aot_decode_class(AotDecoder *decoder, AotReader *reader, AotClass *class)
{
    if (!aot_decoder_enter(decoder, reader))
        return false;
    char *name = decode_class(decoder, reader, class);
    if (name)
        class->name = name;
    return aot_decoder_leave(decoder, reader, name);
}

static char *decode_shaped_array(AotDecoder *decoder, AotReader *reader)
{
    g_autofree char *element = decode_class_name(decoder, reader);
    uint32_t rank = aot_read_value(reader);
    for (int list = 0; list < 2; list++) /* sizes, then lower bounds */
        aot_skip_values(reader, aot_read_count(reader, RANK_LIMIT));
    return spell_array(element, rank);
}

static char *decode_element(AotDecoder *decoder, AotReader *reader, unsigned element)
{
    g_autofree char *inner = nullptr;
    g_auto(GStrv) arguments = nullptr;
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUETYPE:
    case ELEMENT_VAR:
    case ELEMENT_MVAR:
        return decode_class_name(decoder, reader);
    case ELEMENT_SZARRAY:
        inner = decode_class_name(decoder, reader);
        return spell_array(inner, 1);
    case ELEMENT_ARRAY:
        return decode_shaped_array(decoder, reader);
    case ELEMENT_PTR:
        inner = decode_type_name(decoder, reader);
        return inner ? g_strconcat(inner, "*", nullptr) : nullptr;
    case ELEMENT_GENERICINST:
        inner = decode_class_name(decoder, reader);
        arguments = decode_arguments(decoder, reader);
        return spell_instance(inner, arguments);
    default:
        return g_strdup(type_name_keyword(element));
    }
}

static bool decode_modifiers(AotDecoder *decoder, AotReader *reader, GString *suffix)
{
    for (uint32_t count = aot_read_value(reader); count; count--) {
        bool required = aot_read_value(reader);
        g_autofree char *modifier = decode_type_name(decoder, reader);
        if (!modifier)
            return false;
        g_string_append_printf(suffix, " %s(%s)", required ? "modreq" : "modopt", modifier);
    }
    return true;
}

static char *decode_prefixed_type(AotDecoder *decoder, AotReader *reader, unsigned *element)
{
    g_autoptr(GString) suffix = g_string_new(nullptr);
    *element = aot_read_u8(reader);
    if (*element == ELEMENT_CMOD_REQD) {
        if (!decode_modifiers(decoder, reader, suffix))
            return nullptr;
        *element = aot_read_u8(reader);
    }
    if (*element == ELEMENT_PINNED)
        *element = aot_read_u8(reader);
    if (*element == ELEMENT_BYREF) {
        g_string_append_c(suffix, '&');
        *element = aot_read_u8(reader);
    }
    g_autofree char *name = decode_element(decoder, reader, *element);
    return name ? g_strconcat(name, suffix->str, nullptr) : nullptr;
}

static char *decode_type(AotDecoder *decoder, AotReader *reader, unsigned *element)
{
    if (!aot_decoder_enter(decoder, reader))
        return nullptr;
    g_autofree char *name = decode_prefixed_type(decoder, reader, element);
    return aot_decoder_leave(decoder, reader, name) ? g_steal_pointer(&name) : nullptr;
}

GStrv aot_decode_signature(AotDecoder *decoder, AotReader *reader, bool *has_this)
{
    unsigned flags = aot_read_u8(reader);
    *has_this = flags & SIGNATURE_HAS_THIS;
    if (flags & SIGNATURE_GENERIC)
        aot_read_value(reader);
    return decode_list(decoder, reader, aot_read_value(reader) + 1, decode_type_name);
}
