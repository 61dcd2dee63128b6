/*
 * A method's index in an AOT image is its MethodDef row less one. Where the code there is not
 * simply that method, the image gives a reference: in the table of extra methods for a wrapper or
 * an instantiation, and beside the unwind information for code that instantiations share.
 */
#include "symres/mono/aot_names.h"

#include "symres/mono/aot_code.h"
#include "symres/mono/aot_method.h"
#include "symres/mono/trampoline.h"

static bool read_method(AotDecoder *decoder, uint32_t index, AotMethodRef *method)
{
    AotReader reference;
    if (aot_file_extra_method(decoder->file, index, &reference)) {
        decoder->twins = aot_file_count_twins(decoder->file, index);
        return aot_decode_method(decoder, &reference, method);
    }
    AotMethod compiled;
    if (aot_method_read(decoder->file, index, &compiled) && !compiled.shared_method.failed)
        return aot_decode_method(decoder, &compiled.shared_method, method);
    AotToken row = {aot_decoder_own_assembly(decoder), TOKEN(TABLE_METHOD_DEF, index + 1)};
    return aot_method_ref_read(row, nullptr, method);
}

/* Of a wrapper that was not understood, the kind is still known. */
static char *spell_method(const AotMethodRef *method, bool known)
{
    g_autofree char *name = known ? method_name_spell(method->name) : nullptr;
    if (!method->wrapper)
        return g_steal_pointer(&name);
    return g_strdup_printf("(wrapper %s) %s", method->wrapper, name ? name : AOT_UNKNOWN_PART);
}

static AotName name_method(AotDecoder *decoder, uint32_t index)
{
    g_auto(AotMethodRef) method = {};
    bool known = read_method(decoder, index, &method);
    AotName name = {.full_name = spell_method(&method, known), .wrapper = method.wrapper};
    if (known) {
        name.class_name = type_name_without_keywords(method.name->class_name);
        name.name_space = g_strdup(method.name->name_space);
    }
    if (method.wrapper) {
        name.assembly =
            method.row.assembly ? method.row.assembly : aot_decoder_own_assembly(decoder);
    } else {
        AotToken definition = aot_decoder_method_definition(decoder, method.row);
        name.assembly = definition.assembly;
        name.token = definition.token;
    }
    return name;
}

static char *spell_unboxed(AotDecoder *decoder, uint32_t index)
{
    g_auto(AotMethodRef) method = {};
    bool known = read_method(decoder, index, &method);
    return spell_method(&method, known);
}

static char *spell_called(AotDecoder *decoder, AotReader *reference)
{
    g_auto(AotMethodRef) method = {};
    decoder->twins = AOT_TWINS_UNKNOWN;
    bool known = aot_decode_method(decoder, reference, &method);
    return spell_method(&method, known);
}

static const char *read_icall(AotDecoder *decoder, AotReader *reader)
{
    uint32_t number_or_length = aot_read_value(reader);
    return decoder->file->format->numbers_icalls
               ? aot_icalls_name(decoder->icalls, number_or_length)
               : aot_read_string(reader);
}

static char *spell_plt_target(AotDecoder *decoder, uint64_t slot)
{
    AotReader detail;
    switch (aot_plt_target(decoder->file, slot, &detail)) {
    case AOT_TARGET_METHOD:
    case AOT_TARGET_NATIVE_METHOD:
        return spell_called(decoder, &detail);
    case AOT_TARGET_ICALL:
    case AOT_TARGET_NATIVE_ICALL:
        return g_strdup(read_icall(decoder, &detail));
    case AOT_TARGET_RGCTX_FETCH:
        return g_strdup("rgctx fetch");
    default:
        return nullptr;
    }
}

static char *spell_stub(AotDecoder *decoder, const AotCode *code)
{
    static const char *const block_kinds[AOT_BLOCK_LIMIT] = {
        [AOT_BLOCK_SPECIFIC] = "specific", [AOT_BLOCK_STATIC_RGCTX] = "rgctx",
        [AOT_BLOCK_IMT] = "imt",           [AOT_BLOCK_GSHAREDVT_ARG] = "gsharedvt",
        [AOT_BLOCK_FTNPTR_ARG] = "ftnptr", [AOT_BLOCK_UNBOX_ARBITRARY] = "unbox",
    };
    g_autofree char *detail = nullptr;
    switch (code->kind) {
    case AOT_CODE_PLT:
        detail = spell_plt_target(decoder, code->start);
        return trampoline_spell("plt", detail);
    case AOT_CODE_UNBOX:
        detail = spell_unboxed(decoder, code->index);
        return trampoline_spell("unbox", detail);
    case AOT_CODE_BLOCK_STUB:
        return trampoline_spell(block_kinds[code->index], nullptr);
    default: {
        const char *name = aot_code_stub_name(decoder->file, code);
        return name ? trampoline_spell_named(name) : nullptr;
    }
    }
}

AotName *aot_name_new(AotDecoder *decoder, const AotCode *code)
{
    g_autoptr(AotName) name = g_new(AotName, 1);
    if (code->kind == AOT_CODE_METHOD)
        *name = name_method(decoder, code->index);
    else
        *name = (AotName){.full_name = spell_stub(decoder, code), .trampoline = true};
    return name->full_name ? g_steal_pointer(&name) : nullptr;
}

void aot_name_free(AotName *name)
{
    if (!name)
        return;
    g_free(name->full_name);
    g_free(name->class_name);
    g_free(name->name_space);
    g_free(name);
}
