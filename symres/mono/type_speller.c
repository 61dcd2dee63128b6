/*
 * Follows mono_type_get_desc (mono/metadata/debug-helpers.c), so that names equal --jitmap's.
 * A MonoType is a kind and one pointer, whose meaning depends on the kind. Each class embeds the
 * type that stands for it, and that is how an array or an instantiation reveals its parts.
 */
#include "symres/mono/type_speller.h"

#include "symres/mono/images.h"

enum {
    MOST_TEXT_LENGTH = 65536,
    MOST_DEPTH = 128,
    MOST_STEPS = 8192,
    MOST_RANK = 32,
    ARGUMENT_COUNT_MASK = (1 << 22) - 1, /* MonoGenericInst.type_argc */
};

static const MonoLayout *layout_of(const TypeSpeller *speller)
{
    return mono_runtime_offsets(speller->runtime);
}

static uint64_t pointer_at(const TypeSpeller *speller, uint64_t address)
{
    return memory_read_u64(speller->memory, address);
}

void spell_gap(TypeSpeller *speller)
{
    g_string_append_c(speller->text, '?');
    speller->gaps++;
}

static void spell_text(TypeSpeller *speller, const char *text)
{
    if (text)
        g_string_append(speller->text, text);
    else
        spell_gap(speller);
}

static bool exhausted(const TypeSpeller *speller)
{
    return speller->steps >= MOST_STEPS || speller->text->len >= MOST_TEXT_LENGTH;
}

/* Spells a part of the name, unless the structures are cyclic or absurdly large. */
static void descend(TypeSpeller *speller, void (*spell)(TypeSpeller *, uint64_t), uint64_t address)
{
    if (exhausted(speller) || speller->depth >= MOST_DEPTH) {
        spell_gap(speller);
        return;
    }
    speller->steps++;
    speller->depth++;
    spell(speller, address);
    speller->depth--;
}

/* The same, for a class or an instantiation: these last as long as their domain. */
static void descend_once(TypeSpeller *speller, void (*spell)(TypeSpeller *, uint64_t),
                         uint64_t address)
{
    GHashTable *memo = mono_runtime_memo(speller->runtime, MONO_MEMO_TYPE_NAMES, g_free);
    void *key = GSIZE_TO_POINTER(address << 1 | speller->style);
    const char *known = g_hash_table_lookup(memo, key);
    if (known && !exhausted(speller)) {
        g_string_append(speller->text, known);
        return;
    }
    size_t start = speller->text->len;
    unsigned gaps = speller->gaps;
    descend(speller, spell, address);
    if (speller->gaps == gaps)
        g_hash_table_insert(memo, key, g_strdup(speller->text->str + start));
}

/* "Namespace.Outer/Inner" */
static void spell_plain_class(TypeSpeller *speller, uint64_t klass)
{
    const MonoLayout *layout = layout_of(speller);
    g_autofree char *name = memory_read_name(speller->memory, klass + layout->bpf.class_name);
    g_autofree char *space = memory_read_name(speller->memory, klass + layout->bpf.class_namespace);
    uint64_t outer;
    if (!name || !space ||
        !memory_read(speller->memory, klass + layout->class_nested_in, &outer, sizeof outer)) {
        spell_gap(speller);
        return;
    }
    if (outer) {
        descend_once(speller, spell_plain_class, outer);
        g_string_append_c(speller->text, '/');
    }
    if (*space)
        g_string_append_c(g_string_append(speller->text, space), '.');
    g_string_append(speller->text, name);
}

static void spell_list(TypeSpeller *speller, uint64_t types, uint32_t count, const char *separator)
{
    for (uint32_t i = 0; i < count; i++) {
        bool last = exhausted(speller);
        if (i)
            g_string_append(speller->text, separator);
        spell_type(speller, pointer_at(speller, types + i * sizeof(uint64_t)));
        if (last)
            break;
    }
}

static uint32_t count_arguments(const TypeSpeller *speller, uint64_t arguments)
{
    return memory_read_u32(speller->memory, arguments + layout_of(speller)->arguments_count) &
           ARGUMENT_COUNT_MASK;
}

void spell_type_arguments(TypeSpeller *speller, uint64_t arguments)
{
    const MonoLayout *layout = layout_of(speller);
    uint32_t count = count_arguments(speller, arguments);
    g_string_append_c(speller->text, '<');
    if (count)
        spell_list(speller, arguments + layout->arguments_types, count, ", ");
    else
        spell_gap(speller);
    g_string_append_c(speller->text, '>');
}

void spell_parameters(TypeSpeller *speller, uint64_t signature)
{
    const struct mono_layout *at = &layout_of(speller)->bpf;
    uint16_t count;
    g_string_append_c(speller->text, '(');
    if (memory_read(speller->memory, signature + at->signature_param_count, &count, sizeof count))
        spell_list(speller, signature + at->signature_params, count, ",");
    else
        spell_gap(speller);
    g_string_append_c(speller->text, ')');
}

static void spell_instantiation(TypeSpeller *speller, uint64_t generic_class)
{
    const MonoLayout *layout = layout_of(speller);
    uint64_t definition = pointer_at(speller, generic_class + layout->generic_class_definition);
    if (!definition) {
        spell_gap(speller);
        return;
    }
    descend_once(speller, spell_plain_class, definition);
    spell_type_arguments(speller,
                         pointer_at(speller, generic_class + layout->generic_class_arguments));
}

static void spell_array(TypeSpeller *speller, uint64_t array_type)
{
    const MonoLayout *layout = layout_of(speller);
    uint8_t rank = memory_read_u8(speller->memory, array_type + layout->array_type_rank);
    if (!rank || rank > MOST_RANK) {
        spell_gap(speller);
        return;
    }
    spell_class(speller, pointer_at(speller, array_type + layout->array_type_element));
    g_string_append_c(speller->text, '[');
    while (--rank)
        g_string_append_c(speller->text, ',');
    g_string_append_c(speller->text, ']');
}

static bool has_name_member(const TypeSpeller *speller, uint64_t parameter)
{
    const MonoLayout *layout = layout_of(speller);
    if (layout->container_small_bit == MONO_ABSENT ||
        pointer_at(speller, parameter + layout->parameter_constraint))
        return true;
    uint64_t owner = pointer_at(speller, parameter + layout->parameter_owner);
    uint32_t flags = memory_read_u32(speller->memory, owner + layout->container_flags);
    return !(flags >> layout->container_small_bit & 1);
}

/* "T", or for a parameter with no name, `prefix` and its position. */
static void spell_generic_parameter(TypeSpeller *speller, uint64_t parameter, const char *prefix)
{
    const MonoLayout *layout = layout_of(speller);
    Memory *memory = speller->memory;
    uint64_t name_member = parameter + layout->parameter_name;
    bool named = has_name_member(speller, parameter) && pointer_at(speller, name_member);
    g_autofree char *name = named ? memory_read_name(memory, name_member) : nullptr;
    uint16_t number;
    if (name)
        g_string_append(speller->text, name);
    else if (!named &&
             memory_read(memory, parameter + layout->parameter_number, &number, sizeof number))
        g_string_append_printf(speller->text, "%s%u", prefix, number);
    else
        spell_gap(speller);
}

/* The type argument of the inflated method that stands for a generic parameter. */
static void spell_substitute(TypeSpeller *speller, uint8_t kind, uint64_t parameter)
{
    const MonoLayout *layout = layout_of(speller);
    uint64_t method = speller->inflated;
    uint64_t arguments =
        pointer_at(speller, method + (kind == ELEMENT_VAR ? layout->inflated_class_arguments
                                                          : layout->inflated_method_arguments));
    uint16_t number = memory_read_u16(speller->memory, parameter + layout->parameter_number);
    speller->inflated = 0;
    if (number < count_arguments(speller, arguments))
        spell_type(speller, pointer_at(speller, arguments + layout->arguments_types +
                                                    number * sizeof(uint64_t)));
    else
        spell_gap(speller);
    speller->inflated = method;
}

static void spell_keyword(TypeSpeller *speller, uint8_t kind)
{
    spell_text(speller, speller->style == TYPE_STYLE_MONO ? type_name_keyword(kind)
                                                          : type_name_keyword_class(kind));
}

static void spell_kind(TypeSpeller *speller, uint8_t kind, uint64_t data)
{
    switch (kind) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUETYPE:
        descend_once(speller, spell_plain_class, data);
        break;
    case ELEMENT_GENERICINST:
        (speller->inflated ? descend : descend_once)(speller, spell_instantiation, data);
        break;
    case ELEMENT_SZARRAY:
        spell_class(speller, data);
        g_string_append(speller->text, "[]");
        break;
    case ELEMENT_ARRAY:
        spell_array(speller, data);
        break;
    case ELEMENT_PTR:
        spell_type(speller, data);
        g_string_append_c(speller->text, '*');
        break;
    case ELEMENT_VAR:
    case ELEMENT_MVAR:
        if (speller->inflated)
            spell_substitute(speller, kind, data);
        else
            spell_generic_parameter(speller, data, kind == ELEMENT_VAR ? "!" : "!!");
        break;
    case ELEMENT_FNPTR:
        g_string_append(speller->text, "*()");
        break;
    default:
        spell_keyword(speller, kind);
    }
}

/* Modifiers are tokens of one image, unless inflation has mixed several images' as types. */
static void spell_modifiers(TypeSpeller *speller, uint64_t type)
{
    const MonoLayout *layout = layout_of(speller);
    Memory *memory = speller->memory;
    bool mixed = memory_read_u32(memory, type + layout->type_modifiers_mixed);
    uint64_t list =
        mixed ? pointer_at(speller, type + layout->type_modifiers) : type + layout->type_modifiers;
    uint8_t count = memory_read_u8(memory, list);
    if (!count)
        spell_gap(speller);
    for (uint8_t i = 0; i < count && !exhausted(speller); i++) {
        uint64_t modifier =
            mixed ? list + layout->mixed_modifiers_first + i * layout->mixed_modifier_size
                  : list + layout->modifiers_first + i * sizeof(uint32_t);
        uint32_t bits = memory_read_u32(memory, modifier); /* whether required, then any token */
        g_string_append(speller->text, bits & 1 ? " modreq(" : " modopt(");
        if (mixed)
            spell_type(speller, pointer_at(speller, modifier + layout->mixed_modifier_type));
        else
            spell_text(speller,
                       mono_image_type_name(speller->runtime, memory,
                                            pointer_at(speller, list + layout->modifiers_image),
                                            bits >> 1));
        g_string_append_c(speller->text, ')');
    }
}

static void spell_whole_type(TypeSpeller *speller, uint64_t type)
{
    const MonoLayout *layout = layout_of(speller);
    uint8_t flags = memory_read_u8(speller->memory, type + layout->type_flags);
    spell_kind(speller, memory_read_u8(speller->memory, type + layout->type_kind),
               pointer_at(speller, type + layout->type_data));
    if (layout->type_modifiers_bit != MONO_ABSENT && flags >> layout->type_modifiers_bit & 1)
        spell_modifiers(speller, type);
    if (flags >> layout->type_by_ref_bit & 1)
        g_string_append_c(speller->text, '&');
}

void spell_type(TypeSpeller *speller, uint64_t type)
{
    descend(speller, spell_whole_type, type);
}

void spell_class(TypeSpeller *speller, uint64_t klass)
{
    const MonoLayout *layout = layout_of(speller);
    uint64_t type = klass + layout->class_type;
    size_t start = speller->text->len;
    unsigned gaps = speller->gaps;
    spell_type(speller, type);
    if (speller->gaps == gaps || speller->text->len != start + 1 || exhausted(speller))
        return;

    /* Only a copy of the class is left. An instantiation bears the name of its definition. */
    g_string_truncate(speller->text, start);
    descend(speller, spell_plain_class, klass);
    if (memory_read_u8(speller->memory, type + layout->type_kind) == ELEMENT_GENERICINST)
        g_string_append(speller->text, "<?>");
}
