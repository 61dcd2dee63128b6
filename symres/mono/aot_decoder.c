#include "symres/mono/aot_decoder.h"

#include "symres/metadata/definition.h"

enum {
    DEPTH_LIMIT = 64,
    WORK_LIMIT = 1 << 20, /* bytes of text, over all the parts of one name */
    WORK_PER_PART = 64,
};

bool aot_decoder_enter(AotDecoder *decoder, const AotReader *reader)
{
    decoder->spent += WORK_PER_PART;
    if (reader->failed || decoder->depth == DEPTH_LIMIT || decoder->spent > WORK_LIMIT)
        return false;
    decoder->depth++;
    return true;
}

bool aot_decoder_leave(AotDecoder *decoder, const AotReader *reader, const char *result)
{
    decoder->depth--;
    decoder->spent += result ? strlen(result) : 0;
    return result && !reader->failed;
}

Assembly *aot_decoder_assembly(AotDecoder *decoder, uint32_t number)
{
    const AotAssemblyName *named = aot_file_assembly(decoder->file, number);
    return named ? decoder->find(named->name, named->mvid, decoder->find_data) : nullptr;
}

Assembly *aot_decoder_own_assembly(AotDecoder *decoder)
{
    return decoder->find(decoder->file->own.name, decoder->file->own.mvid, decoder->find_data);
}

/* The class in the image's assemblies, or in those of them called `name`, if there is just one. */
static AotToken search_assemblies(AotDecoder *decoder, AotToken type_ref, const char *name)
{
    AotToken found = {};
    const AotAssemblyName *named;
    for (uint32_t i = 0; (named = aot_file_assembly(decoder->file, i)); i++) {
        if (name && !g_str_equal(name, named->name))
            continue;
        Assembly *assembly = aot_decoder_assembly(decoder, i);
        if (!assembly)
            return (AotToken){};
        uint32_t token = definition_of_class(assembly_tables(assembly),
                                             assembly_tables(type_ref.assembly), type_ref.token);
        if (token && found.token)
            return (AotToken){};
        if (token)
            found = (AotToken){assembly, token};
    }
    return found;
}

/* An image lists the assembly of each method that it refers to, but not a facade on the way. */
AotToken aot_decoder_class_definition(AotDecoder *decoder, AotToken class)
{
    if (!class.assembly)
        return class;
    const Tables *tables = assembly_tables(class.assembly);
    if (TOKEN_TABLE(class.token) == TABLE_TYPE_SPEC) {
        Cursor signature = tables_blob(tables, class.token, TYPE_SPEC_SIGNATURE);
        if (cursor_integer(&signature, 1) != ELEMENT_GENERICINST)
            return (AotToken){};
        cursor_take(&signature, 1); /* class or value type */
        class.token = schema_decode_token(TYPE_DEF_EXTENDS, cursor_compressed(&signature));
    }
    if (TOKEN_TABLE(class.token) == TABLE_TYPE_DEF)
        return class;
    AotToken found = search_assemblies(decoder, class, definition_assembly(tables, class.token));
    return found.token ? found : search_assemblies(decoder, class, nullptr);
}

AotToken aot_decoder_method_definition(AotDecoder *decoder, AotToken method)
{
    if (!method.assembly)
        return method;
    const Tables *tables = assembly_tables(method.assembly);
    if (TOKEN_TABLE(method.token) == TABLE_METHOD_SPEC)
        method.token = tables_token(tables, method.token, METHOD_SPEC_METHOD);
    if (TOKEN_TABLE(method.token) == TABLE_METHOD_DEF)
        return method;
    AotToken parent = {method.assembly, tables_token(tables, method.token, MEMBER_REF_PARENT)};
    AotToken class = aot_decoder_class_definition(decoder, parent);
    if (!class.assembly)
        return class;
    uint32_t token =
        definition_of_method(assembly_tables(class.assembly), class.token, tables, method.token);
    return (AotToken){token ? class.assembly : nullptr, token};
}
