/*
 * An interface call jumps through one of 19 slots in front of the vtable, chosen by a hash of the
 * method. Where a class has several methods in one slot, a thunk compares the method, passed in a
 * register, with each but the last, and jumps through the matching vtable slot. That last method
 * appears nowhere in the code. It follows from its slot: a class lists the first slot of each of
 * its interfaces, and their virtual methods fill the slots from there in order.
 */
#include "symres/mono/imt_thunk.h"

#include "symres/metadata/type_name.h"
#include "symres/mono/names.h"
#include "symres/x86/mono_stubs.h"

enum {
    MOST_THUNK_SIZE = 1 << 20,
    MOST_METHODS_READ = 256,
    MOST_METHODS_SHOWN = 6,
    MOST_VTABLE_SLOTS = 1 << 14,
    METHOD_IS_VIRTUAL = 0x40, /* MethodAttributes, ECMA-335 II.23.1.10 */
};

/* Slots hold addresses of code, so the first domain met going back is in the vtable's header. */
static uint64_t find_vtable(const MonoRuntime *runtime, Memory *memory, uint64_t slot)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    g_autoptr(GHashTable) is_domain = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < domains->len; i++)
        g_hash_table_add(is_domain, GSIZE_TO_POINTER(g_array_index(domains, uint64_t, i)));
    uint64_t vtable = slot - layout->vtable_slots, domain;
    for (unsigned i = 0; i < MOST_VTABLE_SLOTS; i++, vtable -= sizeof slot) {
        if (!memory_read(memory, vtable + layout->vtable_domain, &domain, sizeof domain))
            break;
        if (g_hash_table_contains(is_domain, GSIZE_TO_POINTER(domain)))
            return vtable;
    }
    return 0;
}

/* The interface of `klass` that owns slot `*index`, which becomes an index into that interface. */
static uint64_t find_interface(const MonoLayout *layout, Memory *memory, uint64_t klass,
                               uint32_t *index)
{
    uint64_t interfaces = memory_read_u64(memory, klass + layout->class_interfaces);
    uint64_t first_slots = memory_read_u64(memory, klass + layout->class_interface_slots);
    uint16_t count = memory_read_u16(memory, klass + layout->class_interface_count);
    uint64_t found = 0;
    uint16_t found_slot = 0;
    for (uint16_t i = 0; i < count; i++) {
        uint16_t slot = memory_read_u16(memory, first_slots + i * sizeof slot);
        uint64_t interface = memory_read_u64(memory, interfaces + i * sizeof interface);
        if (slot > *index || slot < found_slot)
            continue;
        /* An instantiation may not have listed its methods, but its definition has. */
        uint64_t type = interface + layout->class_type;
        if (!memory_read_u64(memory, interface + layout->class_methods) &&
            memory_read_u8(memory, type + layout->type_kind) == ELEMENT_GENERICINST)
            interface = memory_read_u64(memory, memory_read_u64(memory, type + layout->type_data) +
                                                    layout->generic_class_definition);
        /* An interface with no methods shares its first slot with the next. */
        uint64_t methods = memory_read_u64(memory, interface + layout->class_methods);
        if (memory_read_u64(memory, memory_read_u64(memory, methods) + layout->bpf.method_class) ==
            interface) {
            found = interface;
            found_slot = slot;
        }
    }
    *index -= found_slot;
    return found;
}

static uint64_t find_interface_method(const MonoRuntime *runtime, Memory *memory, uint64_t slot)
{
    const MonoLayout *layout = mono_runtime_offsets(runtime);
    if (layout->vtable_slots == MONO_ABSENT)
        return 0;
    uint64_t vtable = find_vtable(runtime, memory, slot);
    uint32_t index = (slot - vtable - layout->vtable_slots) / sizeof slot;
    uint64_t klass = memory_read_u64(memory, vtable + layout->bpf.vtable_class);
    uint64_t interface = find_interface(layout, memory, klass, &index);
    uint64_t methods = memory_read_u64(memory, interface + layout->class_methods);
    for (unsigned i = 0; interface && i < MOST_VTABLE_SLOTS; i++) {
        uint64_t method = memory_read_u64(memory, methods + i * sizeof method);
        if (memory_read_u64(memory, method + layout->bpf.method_class) != interface)
            break;
        if (memory_read_u16(memory, method + layout->method_attributes) & METHOD_IS_VIRTUAL &&
            index-- == 0)
            return method;
    }
    return 0;
}

static int compare_names(const void *left, const void *right)
{
    return g_strcmp0(*(char *const *)left, *(char *const *)right);
}

char *imt_thunk_spell(MonoRuntime *runtime, Memory *memory, const GArray *methods)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < MIN(methods->len, MOST_METHODS_READ); i++) {
        g_autoptr(MonoMethodInfo) method =
            mono_method_describe(runtime, memory, g_array_index(methods, uint64_t, i));
        g_ptr_array_add(names, g_strdup(method ? method->full_name : "?"));
    }
    g_ptr_array_sort(names, compare_names);
    GString *text = g_string_new(nullptr);
    guint distinct = methods->len - names->len, shown = 0;
    for (guint i = 0; i < names->len; i++) {
        if (i && g_str_equal(names->pdata[i], names->pdata[i - 1]))
            continue;
        distinct++;
        if (shown < MOST_METHODS_SHOWN)
            g_string_append_printf(text, "%s%s", shown++ ? " | " : "", (char *)names->pdata[i]);
    }
    if (distinct > shown)
        g_string_append_printf(text, " | and %u more", distinct - shown);
    return g_string_free(text, false);
}

char *imt_thunk_describe(MonoRuntime *runtime, Memory *memory, const JitInfo *info)
{
    if (info->code_size > MOST_THUNK_SIZE)
        return nullptr;
    g_autofree uint8_t *bytes = g_malloc(info->code_size);
    g_autoptr(GArray) methods = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(uint64_t));
    if (!memory_read(memory, info->code_start, bytes, info->code_size) ||
        !stub_match_imt(bytes, info->code_size, methods, slots))
        return nullptr;
    for (guint i = 0; i < slots->len; i++) {
        uint64_t slot = g_array_index(slots, uint64_t, i);
        uint64_t method =
            methods->len < MOST_METHODS_READ ? find_interface_method(runtime, memory, slot) : 0;
        g_array_append_val(methods, method);
    }
    return imt_thunk_spell(runtime, memory, methods);
}
