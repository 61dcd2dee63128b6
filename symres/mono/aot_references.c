/*
 * Reads what encode_method_ref in Mono's AOT compiler writes. The first value is usually an
 * assembly's number in its top byte and a MethodDef row below; high numbers mark other forms.
 */
#include "symres/mono/aot_decoder.h"

/* MONO_AOT_METHODREF_* */
enum {
    METHOD_OF_LARGE_ASSEMBLY_NUMBER = 249,
    METHOD_OF_ARRAY,
    METHOD_PREFIX, /* "no AOT trampoline", which says nothing of the name */
    METHOD_WRAPPER,
    METHOD_INSTANCE,
    METHOD_BY_TOKEN,
    METHOD_IN_BLOB,
    METHOD_FORM_SHIFT = 24,
};

void aot_method_ref_clear(AotMethodRef *method)
{
    method_name_free(method->name);
}

bool aot_method_ref_read(AotToken row, const TypeArguments *arguments, AotMethodRef *method)
{
    if (!row.assembly)
        return false;
    method->row = row;
    method->name = method_name_read(assembly_tables(row.assembly), row.token, arguments);
    return method->name;
}

static const char *class_namespace(const AotClass *class)
{
    if (!class)
        return "System";
    if (!class->row.assembly)
        return "";
    return type_name_namespace(assembly_tables(class->row.assembly), class->row.token);
}

bool aot_method_ref_make(const AotClass *class, char *name, GStrv signature, AotMethodRef *method)
{
    method->row.assembly = class ? class->row.assembly : nullptr;
    method->name = g_new(MethodName, 1);
    *method->name = (MethodName){.class_name = g_strdup(class ? class->name : "object"),
                                 .name_space = g_strdup(class_namespace(class)),
                                 .name = name,
                                 .signature = signature};
    return name && signature && method->name->name_space;
}

/* The methods that the runtime gives every array class. */
static bool decode_array_method(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    static const struct {
        const char *name;
        const char *returned; /* what follows the element type, if that is returned */
        unsigned per_dimension;
        bool takes_element;
    } methods[] = {
        {".ctor", nullptr, 1, false}, {".ctor", nullptr, 2, false}, {"Get", "", 1, false},
        {"Address", "&", 1, false},   {"Set", nullptr, 1, true},
    };
    g_auto(AotClass) class = {};
    if (!aot_decode_class(decoder, reader, &class) || !class.element)
        return false;
    uint32_t which = aot_read_count(reader, G_N_ELEMENTS(methods) - 1);

    const char *returned = methods[which].returned;
    g_autofree char *result = g_strconcat(returned ? class.element : "void", returned, nullptr);
    g_autoptr(GStrvBuilder) types = g_strv_builder_new();
    g_strv_builder_add(types, result);
    for (uint32_t i = 0; i < class.rank * methods[which].per_dimension; i++)
        g_strv_builder_add(types, "int");
    if (methods[which].takes_element)
        g_strv_builder_add(types, class.element);
    return aot_method_ref_make(&class, g_strdup(methods[which].name), g_strv_builder_end(types),
                               method);
}

static AotToken decode_row(AotDecoder *decoder, AotReader *reader)
{
    Assembly *assembly = aot_decoder_assembly(decoder, aot_read_value(reader));
    return (AotToken){assembly, aot_read_value(reader)};
}

/* Some formats write the whole token, others only its row. */
static AotToken decode_definition(AotDecoder *decoder, AotReader *reader)
{
    AotToken row = decode_row(decoder, reader);
    return (AotToken){row.assembly, TOKEN(TABLE_METHOD_DEF, TOKEN_ROW(row.token))};
}

static bool decode_instance(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    g_auto(AotClass) class = {};
    if (!aot_decode_class(decoder, reader, &class))
        return false;
    AotToken row = decode_definition(decoder, reader);
    TypeArguments context = {};
    bool known =
        aot_decode_context(decoder, reader, &context) &&
        aot_method_ref_read(row, &(TypeArguments){class.arguments, context.of_method}, method);
    g_strfreev(context.of_class);
    g_strfreev(context.of_method);
    return known;
}

static bool decode_method(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    uint32_t value = aot_read_value(reader);
    uint32_t form = value >> METHOD_FORM_SHIFT;
    switch (form) {
    case METHOD_OF_LARGE_ASSEMBLY_NUMBER:
        return aot_method_ref_read(decode_definition(decoder, reader), nullptr, method);
    case METHOD_OF_ARRAY:
        return decode_array_method(decoder, reader, method);
    case METHOD_PREFIX:
        return aot_decode_method(decoder, reader, method);
    case METHOD_WRAPPER:
        return aot_decode_wrapper(decoder, reader, method);
    case METHOD_INSTANCE:
        return decode_instance(decoder, reader, method);
    case METHOD_BY_TOKEN:
        return aot_method_ref_read(decode_row(decoder, reader), nullptr, method);
    case METHOD_IN_BLOB: {
        AotReader shared = aot_reader_in(decoder->file, AOT_BLOB, aot_read_value(reader));
        return aot_decode_method(decoder, &shared, method);
    }
    default: {
        AotToken row = {aot_decoder_assembly(decoder, form),
                        TOKEN(TABLE_METHOD_DEF, TOKEN_ROW(value))};
        return aot_method_ref_read(row, nullptr, method);
    }
    }
}

bool aot_decode_method(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    if (!aot_decoder_enter(decoder, reader))
        return false;
    bool known = decode_method(decoder, reader, method);
    return aot_decoder_leave(decoder, reader, known ? method->name->class_name : nullptr);
}
