/*
 * Mono's embedding API is exported even from a stripped binary, and much of it is accessors that
 * return one member of a private structure. Their code gives those offsets. The version, which
 * picks the families of layouts for the rest, is a string that mono_get_runtime_build_info formats.
 */
#include "symres/mono/binary.h"

#include "symres/error.h"
#include "symres/x86/decode.h"
#include "symres/x86/mono_code.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION_SIZE = 24,
    MOST_WRAPPER_KINDS = 32,
    MOST_OFFSET = 1024, /* no member that we read lies further into its structure */
};

struct MonoBinary {
    ElfFile *file;
    char version_text[VERSION_SIZE];
    unsigned version;
    GArray *candidates;
    GPtrArray *wrapper_kinds; /* or nullptr, if those of the candidates stand */
    uint64_t root_domain, shutting_down;
    struct mono_globals globals;
};

#define MEMBER(name) offsetof(MonoLayout, name)

static const struct {
    const char *function;
    size_t member;
} accessors[] = {
    {"mono_domain_get_id", MEMBER(domain_id)},
    {"mono_domain_get_friendly_name", MEMBER(domain_name)},
    {"mono_method_get_token", MEMBER(method_token)},
    {"mono_method_get_class", MEMBER(bpf.method_class)},
    {"mono_method_get_name", MEMBER(bpf.method_name)},
    {"mono_signature_get_param_count", MEMBER(bpf.signature_param_count)},
    {"mono_class_get_element_class", MEMBER(class_element)},
    {"mono_class_get_rank", MEMBER(class_rank)},
    {"mono_class_get_parent", MEMBER(class_parent)},
    {"mono_class_get_nesting_type", MEMBER(class_nested_in)},
    {"mono_class_get_image", MEMBER(class_image)},
    {"mono_class_get_name", MEMBER(bpf.class_name)},
    {"mono_class_get_namespace", MEMBER(bpf.class_namespace)},
    {"mono_class_get_type", MEMBER(class_type)},
    {"mono_assembly_get_image", MEMBER(assembly_image)},
    {"mono_image_get_filename", MEMBER(image_path)},
    {"mono_image_get_name", MEMBER(image_assembly_name)},
    {"mono_image_get_guid", MEMBER(image_mvid)},
};

static bool exports(ElfFile *file, const char *name)
{
    AddressRange range;
    return elf_file_export(file, name, &range);
}

bool mono_binary_detect(ElfFile *file)
{
    /* A program that links the runtime statically exports none of it, but may not be stripped. */
    AddressRange interpreter;
    if (!exports(file, "mono_get_root_domain") && elf_file_section(file, ".interp", &interpreter))
        elf_file_export_symtab(file);
    return exports(file, "mono_get_root_domain") && exports(file, "mono_jit_info_table_find");
}

/* Takes the string at `address` if it starts with "MAJOR.MINOR.PATCH". */
static bool take_version(MonoBinary *binary, uint64_t address)
{
    const uint8_t *bytes = elf_file_bytes(binary->file, address, VERSION_SIZE);
    if (!bytes)
        return false;
    g_autofree char *text = g_strndup((const char *)bytes, VERSION_SIZE - 1);
    text[strspn(text, "0123456789.")] = '\0';
    g_auto(GStrv) parts = g_strsplit(text, ".", 0);
    guint64 major, minor;
    if (g_strv_length(parts) < 3 ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, 99, &major, nullptr) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, 99, &minor, nullptr))
        return false;
    binary->version = MONO_VERSION(major, minor);
    g_strlcpy(binary->version_text, text, VERSION_SIZE);
    return true;
}

static bool find_version(MonoBinary *binary)
{
    g_autoptr(GArray) code = x86_decode_export(binary->file, "mono_get_runtime_build_info");
    for (guint i = 0; i < code->len; i++) {
        /* A build that is not position-independent passes addresses as constants. */
        const X86Operand *source = &x86_at(code, i)->operands[1];
        if ((source->kind == X86_OPERAND_GLOBAL || source->kind == X86_OPERAND_IMMEDIATE) &&
            take_version(binary, source->value))
            return true;
    }
    return false;
}

static void set_member(MonoLayout *layout, size_t member, uint16_t offset)
{
    /* A fork that adds to the start of a domain moves the neighbours of its name along with it. */
    if (member == MEMBER(domain_name)) {
        int shift = offset - layout->domain_name;
        layout->domain_assemblies += shift;
        layout->bpf.domain_jit_table += shift;
        layout->domain_jit_data += shift;
    }
    memcpy((uint8_t *)layout + member, &offset, sizeof offset);
}

static void apply_accessors(MonoBinary *binary)
{
    for (size_t i = 0; i < G_N_ELEMENTS(accessors); i++) {
        g_autoptr(GArray) code = x86_decode_export(binary->file, accessors[i].function);
        int64_t offset;
        if (!x86_accessor_field(code, &offset) || offset < 0 || offset > MOST_OFFSET)
            continue;
        for (guint j = 0; j < binary->candidates->len; j++)
            set_member(&g_array_index(binary->candidates, MonoLayout, j), accessors[i].member,
                       offset);
    }
}

/* Wrapper kinds have been renumbered over the years. The runtime packs their names in order. */
static void apply_wrapper_kinds(MonoBinary *binary)
{
    static const char first_kinds[] = "none\0delegate-invoke";
    size_t size;
    const char *data = elf_file_section_data(binary->file, ".rodata", &size);
    const char *kind = data ? memmem(data, size, first_kinds, sizeof first_kinds) : nullptr;
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_null_terminated(0, nullptr, true);
    while (kind && kinds->len < MOST_WRAPPER_KINDS && memchr(kind, '\0', data + size - kind)) {
        g_ptr_array_add(kinds, (void *)kind);
        if (g_str_equal(kind, "alloc")) { /* the last */
            for (guint i = 0; i < binary->candidates->len; i++)
                g_array_index(binary->candidates, MonoLayout, i).wrapper_kinds =
                    (const char *const *)kinds->pdata;
            binary->wrapper_kinds = g_steal_pointer(&kinds);
            return;
        }
        kind += strlen(kind) + 1;
    }
}

static bool read_binary(MonoBinary *binary, GError **error)
{
    ElfFile *file = binary->file;
    if (!find_version(binary))
        return symres_fail(error, "cannot tell which version of Mono %s is", elf_file_path(file));
    binary->candidates = mono_layout_candidates(binary->version);
    if (!binary->candidates->len)
        return symres_fail(error, "%s is Mono %s, and only versions 4.8 to 6 can be read",
                           elf_file_path(file), binary->version_text);
    uint64_t domains, capacity;
    binary->root_domain = mono_code_find_variable(file, "mono_get_root_domain", sizeof(uint64_t));
    binary->shutting_down =
        mono_code_find_variable(file, "mono_runtime_is_shutting_down", sizeof(gboolean));
    if (!binary->root_domain || !mono_code_find_domains(file, &domains, &capacity))
        return symres_fail(error, "cannot find where Mono %s in %s keeps its domains",
                           binary->version_text, elf_file_path(file));
    binary->globals = (struct mono_globals){
        .domains = domains,
        .domain_capacity = capacity,
        .unwind_cache = mono_code_find_unwind_cache(file),
    };
    apply_accessors(binary);
    if (!g_array_index(binary->candidates, MonoLayout, 0).tested)
        apply_wrapper_kinds(binary);
    return true;
}

MonoBinary *mono_binary_open(ElfFile *file, GError **error)
{
    g_autoptr(MonoBinary) binary = g_new0(MonoBinary, 1);
    binary->file = elf_file_ref(file);
    return read_binary(binary, error) ? g_steal_pointer(&binary) : nullptr;
}

void mono_binary_free(MonoBinary *binary)
{
    if (!binary)
        return;
    elf_file_unref(binary->file);
    g_clear_pointer(&binary->candidates, g_array_unref);
    g_clear_pointer(&binary->wrapper_kinds, g_ptr_array_unref);
    g_free(binary);
}

ElfFile *mono_binary_file(const MonoBinary *binary)
{
    return binary->file;
}

const char *mono_binary_version(const MonoBinary *binary)
{
    return binary->version_text;
}

bool mono_binary_at_least(const MonoBinary *binary, unsigned major, unsigned minor)
{
    return binary->version >= MONO_VERSION(major, minor);
}

MonoCollector mono_binary_collector(const MonoBinary *binary)
{
    /* The bridge to Java's collector is a part of SGen, and every SGen build has it. */
    return exports(binary->file, "mono_gc_register_bridge_callbacks") &&
                   !exports(binary->file, "GC_malloc")
               ? MONO_COLLECTOR_SGEN
               : MONO_COLLECTOR_BOEHM;
}

const struct mono_layout *mono_binary_layout(const MonoBinary *binary)
{
    return &g_array_index(binary->candidates, MonoLayout, 0).bpf;
}

const GArray *mono_binary_candidates(const MonoBinary *binary)
{
    return binary->candidates;
}

const struct mono_globals *mono_binary_globals(const MonoBinary *binary)
{
    return &binary->globals;
}

uint64_t mono_binary_root_domain(const MonoBinary *binary)
{
    return binary->root_domain;
}

uint64_t mono_binary_shutting_down(const MonoBinary *binary)
{
    return binary->shutting_down;
}
