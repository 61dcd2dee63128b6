/*
 * Where Mono keeps things in its structures, as byte offsets and bit numbers. A field is named
 * STRUCTURE_MEMBER. Those that BPF reads are in `bpf`; see struct mono_layout.
 */
#pragma once

#include "bpf/shared.h"

#include <glib.h>
#include <stdint.h>

#define MONO_VERSION(major, minor) ((major) * 1000 + (minor))

enum {
    MONO_ABSENT = 0xffff,          /* for a member that this family of builds lacks */
    MONO_JIT_CHUNK_CAPACITY = 64,  /* MONO_JIT_INFO_TABLE_CHUNK_SIZE */
    MONO_JIT_CLAUSE_MASK = 0x7fff, /* num_clauses, in the flags of a jit info */
};

typedef struct {
    unsigned from, to; /* the MONO_VERSIONs for which it is worth trying, inclusive */
    const char *const *wrapper_kinds; /* by MonoWrapperType, ending with nullptr */
    bool tested; /* against real builds; the others must pass a longer validation */

    struct mono_layout bpf;

    uint16_t domain_id, domain_assemblies, domain_name, domain_jit_data;
    uint16_t jit_data_sequence_points; /* MonoJitDomainInfo */
    uint16_t hash_buckets, hash_size, hash_link_key, hash_link_value, hash_link_next; /* eglib */
    uint16_t table_domain;
    uint16_t trampoline_code, trampoline_size;
    uint16_t delegate_info_invoke, delegate_info_method;

    uint16_t method_attributes, method_token, method_wrapper_shift, method_generic_bit,
        method_inflated_bit;
    uint16_t inflated_definition, inflated_class_arguments, inflated_method_arguments;

    uint16_t class_element, class_rank, class_instance_size, class_parent, class_nested_in;
    uint16_t class_image, class_fields, class_type;
    uint16_t class_methods, class_interface_count, class_interfaces, class_interface_slots;
    uint16_t field_size, field_type, field_name, field_parent, field_offset;
    uint16_t vtable_descriptor, vtable_domain, vtable_slots;

    uint16_t type_data, type_attributes, type_kind, type_flags, type_by_ref_bit;
    uint16_t type_modifiers_bit; /* MONO_ABSENT where names leave custom modifiers out */
    uint16_t type_modifiers_mixed, type_modifiers; /* MonoTypeWithModifiers */
    uint16_t modifiers_image, modifiers_first;     /* MonoCustomModContainer */
    uint16_t mixed_modifiers_first, mixed_modifier_size, mixed_modifier_type;
    uint16_t array_type_element, array_type_rank;
    uint16_t generic_class_definition, generic_class_arguments;
    uint16_t arguments_count, arguments_types; /* MonoGenericInst */
    uint16_t parameter_owner, parameter_number, parameter_constraint, parameter_name;
    uint16_t container_flags, container_small_bit; /* set if its parameters have no name member */

    uint16_t assembly_image;
    uint16_t image_data, image_size, image_path, image_assembly_name, image_mvid;
} MonoLayout;

/* The families that a runtime of this version may belong to, likeliest first, as MonoLayout. */
GArray *mono_layout_candidates(unsigned version);

/* "managed-to-native" and the like; nullptr for 0, which is no wrapper, and for an unknown kind. */
const char *mono_layout_wrapper_kind(const MonoLayout *layout, unsigned kind);
