/*
 * Mono's structures are private and change between releases, but slowly. Each family below is
 * the one before it plus what changed. binary.c corrects a family by what the runtime's own
 * accessors reveal, and validation.c accepts it only if live memory agrees.
 */
#include "symres/mono/layout.h"

/* mono/metadata/wrapper-types.h */
#define WRAPPER_KINDS(other, ...)                                                                  \
    {"none",                                                                                       \
     "delegate-invoke",                                                                            \
     "delegate-begin-invoke",                                                                      \
     "delegate-end-invoke",                                                                        \
     "runtime-invoke",                                                                             \
     "native-to-managed",                                                                          \
     "managed-to-native",                                                                          \
     "managed-to-managed",                                                                         \
     "remoting-invoke",                                                                            \
     "remoting-invoke-with-check",                                                                 \
     "xdomain-invoke",                                                                             \
     "xdomain-dispatch",                                                                           \
     "ldfld",                                                                                      \
     "stfld",                                                                                      \
     "synchronized",                                                                               \
     "dynamic-method",                                                                             \
     __VA_ARGS__,                                                                                  \
     "proxy_isinst",                                                                               \
     "stelemref",                                                                                  \
     "unbox",                                                                                      \
     "ldflda",                                                                                     \
     "write-barrier",                                                                              \
     other,                                                                                        \
     "cominterop-invoke",                                                                          \
     "cominterop",                                                                                 \
     "alloc",                                                                                      \
     nullptr}

static const char *const wrappers_4[] = WRAPPER_KINDS("unknown", "isinst", "castclass");
static const char *const wrappers_5[] = WRAPPER_KINDS("unknown", "castclass");
static const char *const wrappers_6[] = WRAPPER_KINDS("other", "castclass");

/* clang-format off */
#define MONO_4_8                                                                                   \
    .wrapper_kinds = wrappers_4,                                                                   \
    .domain_id = 188, .domain_assemblies = 200, .domain_name = 216,                                \
    .bpf.domain_jit_table = 328, .domain_jit_data = 504, .jit_data_sequence_points = 88,           \
    .hash_buckets = 16, .hash_size = 24, .hash_link_key = 0, .hash_link_value = 8,                 \
    .hash_link_next = 16,                                                                          \
    .table_domain = 0, .bpf.table_chunk_count = 8, .bpf.table_chunks = 16,                         \
    .bpf.chunk_count = 4, .bpf.chunk_last_code_end = 8, .bpf.chunk_entries = 24,                   \
    .bpf.jit_info_target = 0, .bpf.jit_info_code_start = 16, .bpf.jit_info_unwind = 24,            \
    .bpf.jit_info_code_size = 28, .bpf.jit_info_flags = 32, .bpf.jit_info_size = 48,               \
    .bpf.jit_clause_size = 64, .bpf.jit_generic_size = 32,                                         \
    .bpf.jit_generic_bit = 16, .bpf.jit_holes_bit = 17, .bpf.jit_arch_eh_bit = 18,                 \
    .bpf.jit_from_aot_bit = 20, .bpf.jit_trampoline_bit = 27,                                      \
    .trampoline_code = 0, .trampoline_size = 8, .bpf.trampoline_name = 16,                         \
    .bpf.trampoline_unwind = 40, .bpf.trampoline_unwind_size = 48,                                 \
    .bpf.unwind_cache_stride = 8, .bpf.unwind_cache_inline = 0,                                    \
    .delegate_info_invoke = 0, .delegate_info_method = 8,                                          \
    .method_token = 4, .bpf.method_class = 8, .bpf.method_signature = 16, .bpf.method_name = 24,   \
    .bpf.method_flags = 32, .method_wrapper_shift = 2, .bpf.method_dynamic_bit = 9,                \
    .method_generic_bit = 11, .method_inflated_bit = 12,                                           \
    .method_attributes = 0, .inflated_method_arguments = 72,                                       \
    .inflated_definition = 56, .inflated_class_arguments = 64,                                     \
    .bpf.signature_param_count = 8, .bpf.signature_params = 16,                                    \
    .class_element = 0, .class_rank = 26, .class_instance_size = 28, .class_parent = 40,           \
    .class_nested_in = 48, .class_image = 56, .bpf.class_name = 64, .bpf.class_namespace = 72,     \
    .class_fields = 168, .class_type = 200,                                                        \
    .class_methods = 176, .class_interface_count = 94, .class_interfaces = 96,                     \
    .class_interface_slots = 104,                                                                  \
    .field_size = 32, .field_type = 0, .field_name = 8, .field_parent = 16, .field_offset = 24,    \
    .bpf.vtable_class = 0, .vtable_descriptor = 8, .vtable_domain = 16, .vtable_slots = 64,        \
    .type_data = 0, .type_attributes = 8, .type_kind = 10, .type_flags = 11,                       \
    .type_by_ref_bit = 6, .type_modifiers_bit = MONO_ABSENT,                                       \
    .array_type_element = 0, .array_type_rank = 8,                                                 \
    .generic_class_definition = 0, .generic_class_arguments = 8,                                   \
    .arguments_count = 4, .arguments_types = 8,                                                    \
    .parameter_owner = 0, .parameter_number = 8, .parameter_constraint = 16, .parameter_name = 32, \
    .container_flags = 32, .container_small_bit = 31,                                              \
    .assembly_image = 96,                                                                          \
    .image_data = 16, .image_size = 24, .image_path = 32, .image_assembly_name = 40,               \
    .image_mvid = 72

#define MONO_5_14 MONO_4_8,                                                                        \
    .wrapper_kinds = wrappers_5, .domain_jit_data = 496,                                           \
    .bpf.jit_from_aot_bit = 21, .bpf.jit_trampoline_bit = 28,                                      \
    .class_methods = 152, .class_interface_count = 100, .class_interfaces = 104,                   \
    .class_interface_slots = 112,                                                                  \
    .class_fields = 144, .class_type = 176, .container_small_bit = MONO_ABSENT

#define MONO_6_8 MONO_5_14,                                                                        \
    .wrapper_kinds = wrappers_6,                                                                   \
    .bpf.jit_info_size = 56,                                                                       \
    .bpf.trampoline_unwind = 48, .bpf.trampoline_unwind_size = 56,                                 \
    .type_by_ref_bit = 1, .type_modifiers_bit = 0, .vtable_slots = 72,                             \
    .type_modifiers_mixed = 16, .type_modifiers = 24, .modifiers_image = 8, .modifiers_first = 16, \
    .mixed_modifiers_first = 8, .mixed_modifier_size = 16, .mixed_modifier_type = 8,               \
    .image_assembly_name = 48, .image_mvid = 88

/* Between those two. What validation cannot tell apart is left out, and spelled as unknown. */
#define MONO_5_16 MONO_5_14,                                                                       \
    .type_by_ref_bit = 1, .vtable_slots = MONO_ABSENT

/* Unity 2018 to 2021.1 is a fork of the work towards 5.12, with one more table in a domain. */
#define UNITY_2019 MONO_5_14,                                                                      \
    .domain_jit_data = 504, .container_small_bit = 31

/* Unity from 2021.2 forks the main branch, which moved much of a domain to a memory manager. */
#define UNITY_2021 MONO_6_8,                                                                       \
    .domain_id = 140, .domain_assemblies = 152, .domain_name = 168,                                \
    .bpf.domain_jit_table = 272, .domain_jit_data = 440

/* A later initializer of a member replaces an earlier one: that is how a family states a change. */
#pragma GCC diagnostic ignored "-Woverride-init"

#define VERSIONS(from_major, from_minor, to_major, to_minor)                                       \
    .from = MONO_VERSION(from_major, from_minor), .to = MONO_VERSION(to_major, to_minor)

static const MonoLayout families[] = {
    {VERSIONS(4, 8, 4, 9),   MONO_4_8, .tested = true},
    {VERSIONS(5, 0, 5, 9),   UNITY_2019, .bpf.jit_from_aot_bit = 20, .bpf.jit_trampoline_bit = 27},
    {VERSIONS(5, 0, 5, 13),  UNITY_2019},
    {VERSIONS(5, 14, 5, 15), MONO_5_14, .tested = true},
    {VERSIONS(5, 16, 5, 99), MONO_5_14, .vtable_slots = MONO_ABSENT},
    {VERSIONS(5, 16, 6, 7),  MONO_5_16},
    {VERSIONS(5, 16, 6, 7),  MONO_5_16, .bpf.jit_info_size = 56},
    {VERSIONS(6, 0, 6, 7),   MONO_6_8, .vtable_slots = MONO_ABSENT},
    {VERSIONS(6, 8, 6, 12),  MONO_6_8, .tested = true},
    {VERSIONS(6, 13, 6, 99), UNITY_2021},
    {VERSIONS(6, 13, 6, 99), UNITY_2021, .bpf.unwind_cache_stride = 16, .bpf.unwind_cache_inline = 1},
};
/* clang-format on */

GArray *mono_layout_candidates(unsigned version)
{
    GArray *candidates = g_array_new(false, false, sizeof(MonoLayout));
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (families[i].from <= version && version <= families[i].to)
            g_array_append_val(candidates, families[i]);
    return candidates;
}

const char *mono_layout_wrapper_kind(const MonoLayout *layout, unsigned kind)
{
    return kind && kind < g_strv_length((char **)layout->wrapper_kinds)
               ? layout->wrapper_kinds[kind]
               : nullptr;
}
