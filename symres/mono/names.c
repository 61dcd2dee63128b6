/*
 * Follows mono_method_full_name (mono/metadata/debug-helpers.c). A method points to its class,
 * name and signature; an inflated one, made from a generic definition, also to its type arguments.
 * Classes and images last until a domain is unloaded, so they are remembered by address. Methods
 * are not: a dynamic method's address is soon used again.
 */
#include "symres/mono/names.h"

#include "symres/mono/type_speller.h"

enum {
    WRAPPER_KIND_MASK = 0x1f, /* MonoMethod.wrapper_type */
    METHOD_DEF_TABLE = 0x06,  /* the top byte of a token */
    MOST_NESTING = 128,
};

typedef struct {
    char *in_method, *in_report; /* the two TypeStyles */
    char *name_space;
    const MonoImageInfo *image;
    bool whole; /* all of it could be read */
} ClassNames;

static void class_names_free(void *data)
{
    ClassNames *names = data;
    g_free(names->in_method);
    g_free(names->in_report);
    g_free(names->name_space);
    g_free(names);
}

static char *spell_class_in(MonoRuntime *runtime, Memory *memory, uint64_t klass, TypeStyle style,
                            bool *whole)
{
    TypeSpeller speller = {
        .runtime = runtime, .memory = memory, .text = g_string_new(nullptr), .style = style};
    spell_class(&speller, klass);
    *whole = *whole && !speller.gaps;
    return g_string_free(speller.text, false);
}

static char *read_outermost_namespace(const MonoLayout *layout, Memory *memory, uint64_t klass)
{
    for (unsigned i = 0; i < MOST_NESTING; i++) {
        uint64_t outer = memory_read_u64(memory, klass + layout->class_nested_in);
        if (!outer)
            return memory_read_name(memory, klass + layout->bpf.class_namespace);
        klass = outer;
    }
    return nullptr;
}

static ClassNames *read_class_names(MonoRuntime *runtime, Memory *memory, uint64_t klass)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    ClassNames *names = g_new(ClassNames, 1);
    names->name_space = read_outermost_namespace(layout, memory, klass);
    names->image =
        mono_image_describe(runtime, memory, memory_read_u64(memory, klass + layout->class_image));
    names->whole = names->name_space && names->image;
    names->in_method = spell_class_in(runtime, memory, klass, TYPE_STYLE_MONO, &names->whole);
    names->in_report = spell_class_in(runtime, memory, klass, TYPE_STYLE_REPORT, &names->whole);
    if (!names->name_space)
        names->name_space = g_strdup("?");
    return names;
}

/* A class's names, or nullptr. Partial ones are kept only until the class is asked for again. */
static const ClassNames *class_names(MonoRuntime *runtime, Memory *memory, uint64_t klass)
{
    GHashTable *memo = mono_runtime_memo(runtime, MONO_MEMO_CLASSES, class_names_free);
    ClassNames *names = g_hash_table_lookup(memo, GSIZE_TO_POINTER(klass));
    if (names && names->whole)
        return names;
    if (!memory_read_u64(memory, klass + mono_runtime_layout(runtime)->class_name))
        return nullptr;
    names = read_class_names(runtime, memory, klass);
    g_hash_table_insert(memo, GSIZE_TO_POINTER(klass), names);
    return g_str_equal(names->in_method, "?") ? nullptr : names;
}

const char *mono_class_name(MonoRuntime *runtime, Memory *memory, uint64_t klass)
{
    const ClassNames *names = class_names(runtime, memory, klass);
    if (!names || names->whole)
        return names ? names->in_report : nullptr;

    /* The caller may keep the text until mono_runtime_forget. */
    GHashTable *memo = mono_runtime_memo(runtime, MONO_MEMO_PARTIAL_NAMES, g_free);
    char *name = g_hash_table_lookup(memo, names->in_report);
    if (!name) {
        name = g_strdup(names->in_report);
        g_hash_table_insert(memo, name, name);
    }
    return name;
}

static void spell_method_arguments(TypeSpeller *speller, uint64_t method, uint32_t flags)
{
    const MonoLayout *layout = mono_runtime_offsets(speller->runtime);
    uint64_t arguments = 0;
    if (flags >> layout->method_inflated_bit & 1 &&
        !memory_read(speller->memory, method + layout->inflated_method_arguments, &arguments,
                     sizeof arguments))
        spell_gap(speller);
    /* A generic definition keeps its parameters in a side table of its image. It never runs. */
    if (arguments || flags >> layout->method_generic_bit & 1)
        spell_type_arguments(speller, arguments);
}

/* Mono makes an inflated method's signature only when it needs it, from that of the definition. */
static void spell_signature(TypeSpeller *speller, uint64_t method, uint32_t flags)
{
    const MonoLayout *layout = mono_runtime_offsets(speller->runtime);
    uint64_t signature = memory_read_u64(speller->memory, method + layout->bpf.method_signature);
    if (!signature && flags >> layout->method_inflated_bit & 1) {
        uint64_t definition =
            memory_read_u64(speller->memory, method + layout->inflated_definition);
        signature = memory_read_u64(speller->memory, definition + layout->bpf.method_signature);
        speller->inflated = method;
    }
    spell_parameters(speller, signature);
}

MonoMethodInfo *mono_method_describe(MonoRuntime *runtime, Memory *memory, uint64_t method)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    const struct mono_layout *at = &layout->bpf;
    uint32_t flags;
    if (!memory_read(memory, method + at->method_flags, &flags, sizeof flags))
        return nullptr;
    g_autofree char *name = memory_read_name(memory, method + at->method_name);
    unsigned kind = flags >> layout->method_wrapper_shift & WRAPPER_KIND_MASK;
    const char *wrapper = mono_layout_wrapper_kind(layout, kind);
    if (!name || (kind && !wrapper))
        return nullptr;
    const ClassNames *klass =
        class_names(runtime, memory, memory_read_u64(memory, method + at->method_class));
    if (!klass)
        return nullptr;

    GString *text = g_string_sized_new(128);
    TypeSpeller speller = {.runtime = runtime, .memory = memory, .text = text};
    if (wrapper)
        g_string_append_printf(text, "(wrapper %s) ", wrapper);
    g_string_append(g_string_append_c(g_string_append(text, klass->in_method), ':'), name);
    spell_method_arguments(&speller, method, flags);
    g_string_append_c(text, ' ');
    if (g_str_equal(name, ".cctor") && !wrapper) /* it can run with its signature still unread */
        g_string_append(text, "()");
    else
        spell_signature(&speller, method, flags);

    uint32_t token = memory_read_u32(memory, method + layout->method_token);
    MonoMethodInfo *info = g_new(MonoMethodInfo, 1);
    *info = (MonoMethodInfo){
        .full_name = g_string_free(text, false),
        .class_name = g_strdup(klass->in_report),
        .name_space = g_strdup(klass->name_space),
        .image = klass->image,
        .token = !wrapper && token >> 24 == METHOD_DEF_TABLE ? token : 0,
        .wrapper = wrapper,
        .dynamic = flags >> at->method_dynamic_bit & 1,
    };
    return info;
}

void mono_method_info_free(MonoMethodInfo *info)
{
    if (!info)
        return;
    g_free(info->full_name);
    g_free(info->class_name);
    g_free(info->name_space);
    g_free(info);
}
