/*
 * An image records a wrapper as the arguments from which the runtime would make it again, not by
 * name. This repeats how marshal.c, remoting.c and sgen-mono.c name what they make. What depends on
 * something that was not recorded is AOT_UNKNOWN_PART.
 */
#include "symres/metadata/definition.h"
#include "symres/mono/aot_decoder.h"
#include "symres/mono/layout.h"

/* WrapperSubtype, which has only grown since 4.8. */
enum {
    SUBTYPE_NONE = 0,
    SUBTYPE_ELEMENT_ADDRESS = 1,
    SUBTYPE_STRING_CONSTRUCTOR = 2,
    SUBTYPE_POINTER_TO_STRUCTURE = 7,
    SUBTYPE_STRUCTURE_TO_POINTER = 8,
    SUBTYPE_CAST_WITH_CACHE = 9,
    SUBTYPE_IS_INSTANCE_WITH_CACHE = 10,
    SUBTYPE_INVOKE_NORMAL = 11,
    SUBTYPE_INVOKE_DYNAMIC = 12,
    SUBTYPE_INVOKE_DIRECT = 13,
    SUBTYPE_INVOKE_VIRTUAL = 14,
    SUBTYPE_JIT_ICALL = 15,
    SUBTYPE_NATIVE_FUNCTION = 16,
    SUBTYPE_SYNCHRONIZED_INNER = 18,
    SUBTYPE_GSHAREDVT_IN = 19,
    SUBTYPE_GSHAREDVT_OUT = 20,
    SUBTYPE_ARRAY_ACCESSOR = 21,
    SUBTYPE_DELEGATE_BOUND = 24,
};

enum {
    RANK_LIMIT = 32
};

/* `parameters` are as they are spelled. No wrapper's name shows what it returns. */
static bool make(const AotClass *class, char *name, const char *parameters, AotMethodRef *method)
{
    return aot_method_ref_make(class, name, g_strdupv((char *[]){"", (char *)parameters, nullptr}),
                               method);
}

static bool make_in_object(const char *name, const char *parameters, AotMethodRef *method)
{
    return make(nullptr, g_strdup(name), parameters, method);
}

static void replace(char **part, char *text)
{
    g_free(*part);
    *part = text;
}

static void add_first_parameter(MethodName *name, const char *type)
{
    g_autoptr(GStrvBuilder) types = g_strv_builder_new();
    g_strv_builder_add_many(types, name->signature[0], type, nullptr);
    g_strv_builder_addv(types, (const char **)name->signature + 1);
    g_strfreev(name->signature);
    name->signature = g_strv_builder_end(types);
}

/* As mono_signature_to_name: "invoke_void__this___List`1<Uri>", with no namespaces. */
static char *name_after_signature(const char *prefix, GStrv signature, bool has_this)
{
    /* A type starts the text or follows `<`, `(` or `, `; but `/<` starts a generated name. */
    g_autoptr(GRegex) name_space =
        g_regex_new("(^|(?<=[^/]<|, |\\())[^<>/,(\\[ ]+\\.", G_REGEX_RAW, 0, nullptr);
    GString *text = g_string_new(prefix);
    for (size_t i = 0; signature[i]; i++) {
        g_autofree char *bare =
            g_regex_replace_literal(name_space, signature[i], -1, 0, "", 0, nullptr);
        g_string_append_printf(text, "_%s%s", bare, !i && has_this ? "__this__" : "");
    }
    return g_string_free(text, false);
}

typedef enum {
    THIS_NONE,
    THIS_OBJECT,
    THIS_VALUE,
    THIS_UNKNOWN
} ThisKind;

static ThisKind this_kind(AotDecoder *decoder, AotToken method)
{
    AotToken row = aot_decoder_method_definition(decoder, method);
    if (!row.assembly)
        return THIS_UNKNOWN;
    Tables *tables = assembly_tables(row.assembly);
    if (!definition_has_this(tables, row.token))
        return THIS_NONE;
    return definition_is_value_type(tables, row.token) ? THIS_VALUE : THIS_OBJECT;
}

/* A wrapper with the class, name and signature of a method, which is not itself generic. */
static bool decode_wrapped(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    if (!aot_decode_method(decoder, reader, method))
        return false;
    g_clear_pointer(&method->name->type_arguments, g_strfreev);
    return true;
}

static bool decode_proxy_test(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    g_auto(AotClass) class = {};
    return aot_decode_class(decoder, reader, &class) &&
           make(nullptr, g_strconcat("__proxy_isinst_wrapper_", class.name, nullptr), "object",
                method);
}

static bool decode_allocator(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    static const char *const kinds[][2] = {{"Alloc", "intptr"},
                                           {"AllocVector", "intptr,intptr"},
                                           {"AllocSmall", "intptr,intptr"},
                                           {"AllocString", "intptr,int"}};
    static const char *const variants[] = {"", "Slow", "Profiler"};
    uint32_t kind = aot_read_count(reader, G_N_ELEMENTS(kinds) - 1);
    /* A call is always compiled against the first variant. */
    uint32_t variant = decoder->twins == AOT_TWINS_UNKNOWN ? 0 : decoder->twins;
    if (variant >= G_N_ELEMENTS(variants) || !aot_file_is_for_sgen(decoder->file))
        return false;
    return make(nullptr, g_strconcat(variants[variant], kinds[kind][0], nullptr), kinds[kind][1],
                method);
}

static bool decode_write_barrier(AotDecoder *decoder, [[maybe_unused]] AotReader *reader,
                                 AotMethodRef *method)
{
    static const char *const names[] = {"wbarrier_noconc", "wbarrier_conc"};
    bool known = decoder->twins < G_N_ELEMENTS(names);
    return make_in_object(known ? names[decoder->twins] : "wbarrier_" AOT_UNKNOWN_PART, "intptr",
                          method);
}

static bool decode_array_store(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    if (aot_read_value(reader) == SUBTYPE_NONE)
        return make_in_object("stelemref", "object,intptr,object", method);
    const char *const *kinds = decoder->file->format->array_store_kinds;
    uint32_t kind = aot_read_count(reader, g_strv_length((char **)kinds) - 1);
    return make(nullptr, g_strconcat("virt_stelemref_", kinds[kind], nullptr), "intptr,object",
                method);
}

static bool decode_cast([[maybe_unused]] AotDecoder *decoder, AotReader *reader,
                        AotMethodRef *method)
{
    uint32_t subtype = aot_read_value(reader);
    if (subtype != SUBTYPE_CAST_WITH_CACHE && subtype != SUBTYPE_IS_INSTANCE_WITH_CACHE)
        return false;
    return make_in_object(subtype == SUBTYPE_CAST_WITH_CACHE ? "__castclass_with_cache"
                                                             : "__isinst_with_cache",
                          "object,intptr,intptr", method);
}

static bool decode_other(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    g_auto(AotClass) class = {};
    switch (aot_read_value(reader)) {
    case SUBTYPE_POINTER_TO_STRUCTURE:
        return aot_decode_class(decoder, reader, &class) &&
               make(&class, g_strdup("PtrToStructure"), "intptr,object", method);
    case SUBTYPE_STRUCTURE_TO_POINTER:
        return aot_decode_class(decoder, reader, &class) &&
               make(&class, g_strdup("StructureToPtr"), "object,intptr,bool", method);
    case SUBTYPE_SYNCHRONIZED_INNER:
    case SUBTYPE_ARRAY_ACCESSOR:
        return aot_decode_method(decoder, reader, method);
    case SUBTYPE_GSHAREDVT_IN:
        return make_in_object("gsharedvt_in", "", method);
    case SUBTYPE_GSHAREDVT_OUT:
        return make_in_object("gsharedvt_out", "", method);
    default:
        return false;
    }
}

static bool decode_element_address(AotReader *reader, AotMethodRef *method)
{
    g_autoptr(GString) parameters = g_string_new("object");
    for (uint32_t rank = aot_read_count(reader, RANK_LIMIT); rank; rank--)
        g_string_append(parameters, ",int");
    char *name = g_strdup_printf("ElementAddr_%u", aot_read_value(reader));
    return make(nullptr, name, parameters->str, method);
}

static bool decode_managed(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    uint32_t subtype = aot_read_value(reader);
    if (subtype == SUBTYPE_ELEMENT_ADDRESS)
        return decode_element_address(reader, method);
    return subtype == SUBTYPE_STRING_CONSTRUCTOR && aot_decode_method(decoder, reader, method);
}

/* The signature of a JIT icall is known only inside the runtime. */
static bool decode_icall(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    if (!decoder->file->format->numbers_icalls)
        return make_in_object(aot_read_string(reader), AOT_UNKNOWN_PART, method);
    const char *name = aot_icalls_name(decoder->icalls, aot_read_value(reader));
    return make(nullptr, g_strconcat("__icall_wrapper_", name ? name : AOT_UNKNOWN_PART, nullptr),
                AOT_UNKNOWN_PART, method);
}

static bool decode_to_native(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    uint32_t subtype = aot_read_value(reader);
    if (subtype == SUBTYPE_JIT_ICALL)
        return decode_icall(decoder, reader, method);
    if (!decode_wrapped(decoder, reader, method))
        return false;
    MethodName *name = method->name;
    if (subtype == SUBTYPE_NATIVE_FUNCTION) {
        replace(&name->name, g_strdup("wrapper_aot_native"));
        add_first_parameter(name, "object");
        return true;
    }
    ThisKind kind = this_kind(decoder, method->row);
    g_autofree char *this = g_strconcat(name->class_name, kind == THIS_VALUE ? "&" : "", nullptr);
    if (kind != THIS_NONE)
        add_first_parameter(name, this);
    return kind != THIS_UNKNOWN;
}

/* A method of a delegate class, instantiated or as it is declared. */
static bool read_delegate_method(AotDecoder *decoder, const AotClass *class, const char *name,
                                 bool instantiated, AotMethodRef *method)
{
    AotToken row = aot_decoder_class_definition(decoder, class->row);
    if (!row.assembly)
        return false;
    row.token = definition_of_name(assembly_tables(row.assembly), row.token, name);
    TypeArguments arguments = {.of_class = instantiated ? class->arguments : nullptr};
    return aot_method_ref_read(row, &arguments, method);
}

/* It has the method's name and the delegate's parameters. */
static bool decode_from_native(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    g_auto(AotClass) delegate = {};
    g_auto(AotMethodRef) invoke = {};
    if (!decode_wrapped(decoder, reader, method) || !aot_decode_class(decoder, reader, &delegate) ||
        !read_delegate_method(decoder, &delegate, "Invoke", true, &invoke))
        return false;
    g_strfreev(method->name->signature);
    method->name->signature = g_steal_pointer(&invoke.name->signature);
    return true;
}

static const AotClass module_class = {.name = "<Module>"};

static bool make_runtime_invoke(const char *prefix, GStrv signature, ThisKind this,
                                AotMethodRef *method)
{
    static const char *const first[] = {[THIS_NONE] = "object",
                                        [THIS_OBJECT] = "object",
                                        [THIS_VALUE] = "intptr&",
                                        [THIS_UNKNOWN] = AOT_UNKNOWN_PART};
    bool in_object = g_str_equal(signature[0], "void") && !signature[1];
    g_autofree char *parameters = g_strconcat(first[this], ",intptr,intptr,intptr", nullptr);
    return make(in_object ? nullptr : &module_class,
                name_after_signature(prefix, signature, this != THIS_NONE), parameters, method);
}

static bool decode_runtime_invoke(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    uint32_t subtype = aot_read_value(reader);
    if (subtype == SUBTYPE_INVOKE_DYNAMIC)
        return make_in_object("runtime_invoke_dynamic", "intptr,intptr,intptr,intptr", method);
    if (subtype == SUBTYPE_INVOKE_NORMAL) { /* shared by signature, which leaves out the class */
        bool has_this;
        g_auto(GStrv) signature = aot_decode_signature(decoder, reader, &has_this);
        return signature && make_runtime_invoke("runtime_invoke", signature,
                                                has_this ? THIS_UNKNOWN : THIS_NONE, method);
    }
    g_auto(AotMethodRef) target = {};
    if ((subtype != SUBTYPE_INVOKE_DIRECT && subtype != SUBTYPE_INVOKE_VIRTUAL) ||
        !aot_decode_method(decoder, reader, &target))
        return false;
    const char *prefix =
        subtype == SUBTYPE_INVOKE_VIRTUAL ? "runtime_invoke_virtual" : "runtime_invoke_direct";
    ThisKind this = this_kind(decoder, target.row);
    return this != THIS_UNKNOWN &&
           make_runtime_invoke(prefix, target.name->signature, this, method);
}

typedef struct {
    const char *method, *prefix;
    bool is_invoke;
} DelegateWrapper;

/* It belongs to the instance, but is named after the signature that the definition declares. */
static bool decode_generic_delegate(AotDecoder *decoder, AotReader *reader, DelegateWrapper wrapper,
                                    AotMethodRef *method)
{
    g_auto(AotClass) class = {};
    g_auto(AotMethodRef) declared = {};
    if (!aot_decode_class(decoder, reader, &class) ||
        !read_delegate_method(decoder, &class, wrapper.method, false, &declared) ||
        !read_delegate_method(decoder, &class, wrapper.method, true, method))
        return false;
    replace(&method->name->name,
            name_after_signature(wrapper.prefix, declared.name->signature, !wrapper.is_invoke));
    return true;
}

static bool decode_delegate(AotDecoder *decoder, AotReader *reader, DelegateWrapper wrapper,
                            AotMethodRef *method)
{
    if (aot_read_value(reader))
        return decode_generic_delegate(decoder, reader, wrapper, method);
    uint32_t subtype = wrapper.is_invoke ? aot_read_value(reader) : SUBTYPE_NONE;
    bool has_this;
    GStrv signature = aot_decode_signature(decoder, reader, &has_this);
    if (!signature)
        return false;
    char *name = subtype == SUBTYPE_NONE
                     ? name_after_signature(wrapper.prefix, signature, !wrapper.is_invoke)
                     : g_strconcat("invoke_", subtype == SUBTYPE_DELEGATE_BOUND ? "bound_" : "",
                                   AOT_UNKNOWN_PART, nullptr);
    return aot_method_ref_make(&module_class, name, signature, method);
}

static bool decode_invoke(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    return decode_delegate(decoder, reader, (DelegateWrapper){"Invoke", "invoke", true}, method);
}

static bool decode_begin_invoke(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    return decode_delegate(decoder, reader, (DelegateWrapper){"BeginInvoke", "begin_invoke", false},
                           method);
}

static bool decode_end_invoke(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    return decode_delegate(decoder, reader, (DelegateWrapper){"EndInvoke", "end_invoke", false},
                           method);
}

/* Left out: those whose names hold the address of a class, such as ldfld. */
static const struct {
    const char *kind;
    bool (*decode)(AotDecoder *decoder, AotReader *reader, AotMethodRef *method);
} wrappers[] = {
    {"alloc", decode_allocator},
    {"castclass", decode_cast},
    {"delegate-begin-invoke", decode_begin_invoke},
    {"delegate-end-invoke", decode_end_invoke},
    {"delegate-invoke", decode_invoke},
    {"managed-to-managed", decode_managed},
    {"managed-to-native", decode_to_native},
    {"native-to-managed", decode_from_native},
    {"other", decode_other},
    {"proxy_isinst", decode_proxy_test},
    {"remoting-invoke", decode_wrapped},
    {"remoting-invoke-with-check", decode_wrapped},
    {"runtime-invoke", decode_runtime_invoke},
    {"stelemref", decode_array_store},
    {"synchronized", aot_decode_method},
    {"unknown", decode_other},
    {"write-barrier", decode_write_barrier},
    {"xdomain-invoke", decode_wrapped},
};

bool aot_decode_wrapper(AotDecoder *decoder, AotReader *reader, AotMethodRef *method)
{
    g_autoptr(GArray) layouts = mono_layout_candidates(decoder->file->format->release);
    const char *kind =
        mono_layout_wrapper_kind(&g_array_index(layouts, MonoLayout, 0), aot_read_value(reader));
    bool known = false;
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (g_strcmp0(kind, wrappers[i].kind) == 0)
            known = wrappers[i].decode(decoder, reader, method);
    }
    method->wrapper = kind;
    return known;
}
