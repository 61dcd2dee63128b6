/*
 * A class has an array of its own MonoClassField, each with its offset in the object or in the
 * static data. An instance of a generic class has its own array, and its definition the count.
 * A struct's offsets count the header that it has when boxed.
 */
#include "symres/mono/heap/fields.h"

#include <string.h>

enum {
    /* ECMA-335 II.23.1.5 and II.23.1.16 */
    ATTRIBUTE_STATIC = 0x10,
    ATTRIBUTE_LITERAL = 0x40,
    ELEMENT_VALUE_TYPE = 0x11,
    ELEMENT_GENERIC_INSTANCE = 0x15,

    FIELD_LIMIT = 1 << 16, /* looked at for one name */
    DEPTH_LIMIT = 64,      /* of base classes, and of structs in structs */
    NAME_LIMIT = 1024,
};

typedef struct {
    const MonoLayout *mono;
    Memory *memory;
    unsigned fields_left;
} Lookup;

/* For an instance of a generic class, its MonoGenericClass; otherwise 0. */
static uint64_t generic_class_of(const Lookup *lookup, uint64_t type)
{
    return memory_read_u8(lookup->memory, type + lookup->mono->type_kind) ==
                   ELEMENT_GENERIC_INSTANCE
               ? memory_read_u64(lookup->memory, type + lookup->mono->type_data)
               : 0;
}

static uint64_t definition_of(const Lookup *lookup, uint64_t generic)
{
    return memory_read_u64(lookup->memory, generic + lookup->mono->generic_class_definition);
}

/* The class of a type that is a struct, or 0. */
static uint64_t struct_of(const Lookup *lookup, uint64_t type)
{
    const MonoLayout *mono = lookup->mono;
    uint64_t generic = generic_class_of(lookup, type);
    uint64_t plain = generic ? definition_of(lookup, generic) + mono->class_type : type;
    if (memory_read_u8(lookup->memory, plain + mono->type_kind) != ELEMENT_VALUE_TYPE)
        return 0;
    return memory_read_u64(lookup->memory,
                           generic ? generic + GENERIC_CLASS_INSTANCE : type + mono->type_data);
}

/* The class's own field that starts last, but not after `*offset`, which becomes relative to it. */
static uint64_t own_field_at(Lookup *lookup, uint64_t klass, bool is_static, uint32_t *offset)
{
    const MonoLayout *mono = lookup->mono;
    Memory *memory = lookup->memory;
    uint64_t generic = generic_class_of(lookup, klass + mono->class_type);
    uint64_t definition = generic ? definition_of(lookup, generic) : klass;
    uint32_t count = memory_read_u32(memory, definition + CLASS_FIELD_COUNT);
    uint64_t field = memory_read_u64(memory, klass + mono->class_fields), best = 0;
    uint32_t best_start = 0;
    for (; count && lookup->fields_left;
         count--, lookup->fields_left--, field += mono->field_size) {
        if (memory_read_u64(memory, field + mono->field_parent) != klass)
            break;
        uint64_t type = memory_read_u64(memory, field + mono->field_type);
        unsigned attributes = memory_read_u16(memory, type + mono->type_attributes);
        uint32_t start = memory_read_u32(memory, field + mono->field_offset);
        if ((attributes & (ATTRIBUTE_STATIC | ATTRIBUTE_LITERAL)) ==
                (is_static ? ATTRIBUTE_STATIC : 0) &&
            start <= *offset && (!best || start > best_start)) {
            best = field;
            best_start = start;
        }
    }
    *offset -= best_start;
    return best;
}

/* The compiler calls the field behind a property "<Name>k__BackingField". */
static void append_readable(GString *name, const char *field)
{
    bool backing = field[0] == '<' && g_str_has_suffix(field, ">k__BackingField");
    g_string_append_c(name, '.');
    g_string_append_len(name, field + backing, backing ? strrchr(field, '>') - field - 1 : -1);
}

static void append_within(GString *name, Lookup *lookup, uint64_t field, uint32_t offset)
{
    const MonoLayout *mono = lookup->mono;
    for (unsigned depth = 0; field && depth < DEPTH_LIMIT; depth++) {
        uint64_t inner =
            struct_of(lookup, memory_read_u64(lookup->memory, field + mono->field_type));
        g_autofree char *text = memory_read_string(
            lookup->memory, memory_read_u64(lookup->memory, field + mono->field_name), NAME_LIMIT);
        if (!text || (offset && !inner))
            return;
        append_readable(name, text);
        offset += OBJECT_HEADER;
        field = inner ? own_field_at(lookup, inner, false, &offset) : 0;
    }
}

void field_name_append(GString *name, const HeapTarget *target, Memory *memory, uint64_t klass,
                       uint32_t offset)
{
    Lookup lookup = {target->mono, memory, FIELD_LIMIT};
    uint64_t field = 0;
    for (unsigned depth = 0; klass && !field && depth < DEPTH_LIMIT; depth++) {
        field = own_field_at(&lookup, klass, false, &offset);
        klass = memory_read_u64(memory, klass + target->mono->class_parent);
    }
    append_within(name, &lookup, field, offset);
}

void field_name_append_element(GString *name, const HeapTarget *target, Memory *memory,
                               uint64_t klass, uint32_t offset)
{
    Lookup lookup = {target->mono, memory, FIELD_LIMIT};
    uint64_t element = memory_read_u64(memory, klass + target->mono->class_element);
    if (struct_of(&lookup, element + target->mono->class_type))
        field_name_append(name, target, memory, element, OBJECT_HEADER + offset);
}

void field_name_append_static(GString *name, const HeapTarget *target, Memory *memory,
                              uint64_t klass, uint32_t offset)
{
    Lookup lookup = {target->mono, memory, FIELD_LIMIT};
    uint64_t field = own_field_at(&lookup, klass, true, &offset);
    append_within(name, &lookup, field, offset);
}

void field_name_append_within(GString *name, const HeapTarget *target, Memory *memory,
                              uint64_t field, uint32_t offset)
{
    Lookup lookup = {target->mono, memory, FIELD_LIMIT};
    append_within(name, &lookup, field, offset);
}
