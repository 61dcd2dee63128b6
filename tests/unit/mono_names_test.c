#include "symres/mono/names.h"
#include "symres/mono/type_speller.h"
#include "tests/unit/fake_memory.h"
#include "tests/unit/fake_runtime.h"
#include "tests/unit/suite.h"

#include <string.h>

enum {
    BASE = 0x10000,
    STRUCT_SIZE = 256,
    ELEMENT_I4 = 0x08,
    DYNAMIC_METHOD = 15, /* the wrapper kind */
};

static uint8_t heap[4 * MEMORY_PAGE_SIZE];
static size_t used;
static MonoRuntime *runtime;
static const MonoLayout *layout;
static Memory *memory;
static uint64_t image;

static void *at(uint64_t address)
{
    return heap + (address - BASE);
}

static void put(uint64_t address, uint64_t value, size_t size)
{
    memcpy(at(address), &value, size);
}

static uint64_t allocate(void)
{
    used += STRUCT_SIZE;
    return BASE + used - STRUCT_SIZE;
}

static uint64_t make_string(const char *text)
{
    uint64_t address = allocate();
    g_strlcpy(at(address), text, STRUCT_SIZE);
    return address;
}

static void set_type(uint64_t klass, uint8_t kind, uint64_t data)
{
    put(klass + layout->class_type + layout->type_kind, kind, 1);
    put(klass + layout->class_type + layout->type_data, data, 8);
}

static uint64_t make_class(const char *name_space, const char *name)
{
    uint64_t klass = allocate();
    put(klass + layout->bpf.class_name, make_string(name), 8);
    put(klass + layout->bpf.class_namespace, make_string(name_space), 8);
    put(klass + layout->class_image, image, 8);
    set_type(klass, ELEMENT_CLASS, klass);
    return klass;
}

/* An instance of `definition` with `count` arguments, all of them `argument`, or if 0, itself. */
static uint64_t make_instance(uint64_t definition, uint64_t argument, unsigned count)
{
    uint64_t klass = allocate(), generic = allocate(), arguments = allocate();
    memcpy(at(klass), at(definition), STRUCT_SIZE);
    set_type(klass, ELEMENT_GENERICINST, generic);
    put(generic + layout->generic_class_definition, definition, 8);
    put(generic + layout->generic_class_arguments, arguments, 8);
    put(arguments + layout->arguments_count, count, 4);
    for (unsigned i = 0; i < count; i++)
        put(arguments + layout->arguments_types + i * 8,
            (argument ? argument : klass) + layout->class_type, 8);
    return klass;
}

static uint64_t make_int(void)
{
    uint64_t klass = make_class("System", "Int32");
    set_type(klass, ELEMENT_I4, klass);
    return klass;
}

static uint64_t make_method(uint64_t klass, const char *name, uint64_t parameter)
{
    uint64_t method = allocate(), signature = allocate();
    put(method + layout->method_token, 0x06000007, 4);
    put(method + layout->bpf.method_class, klass, 8);
    put(method + layout->bpf.method_name, make_string(name), 8);
    put(method + layout->bpf.method_signature, signature, 8);
    put(signature + layout->bpf.signature_param_count, 1, 2);
    put(signature + layout->bpf.signature_params, parameter + layout->class_type, 8);
    return method;
}

static void set_up(void)
{
    memset(heap, 0, sizeof heap);
    used = 0;
    runtime = fake_runtime_new(BASE);
    layout = mono_runtime_offsets(runtime);
    memory = fake_memory_new(BASE, heap, sizeof heap);
    image = allocate();
    put(image + layout->image_path, make_string("data-0x1234"), 8);
    put(image + layout->image_assembly_name, make_string("plugin"), 8);
    put(image + layout->image_data, BASE, 8);
}

static void tear_down(void)
{
    memory_free(memory);
    mono_runtime_free(runtime);
}

static void copy_pointee(Memory *overlay, uint64_t pointer)
{
    uint64_t address = memory_read_u64(memory, pointer);
    memory_overlay_add(overlay, address, at(address), STRUCT_SIZE);
}

/* Describes the method from what BPF copies of it, with the process gone. */
static MonoMethodInfo *describe_from_copies(uint64_t method)
{
    g_autoptr(Memory) gone = fake_memory_new(BASE, heap, 0);
    g_autoptr(Memory) copies = memory_overlay_new(gone);
    uint64_t klass = memory_read_u64(memory, method + layout->bpf.method_class);
    memory_overlay_add(copies, method, at(method), STRUCT_SIZE);
    copy_pointee(copies, method + layout->bpf.method_name);
    copy_pointee(copies, method + layout->bpf.method_signature);
    copy_pointee(copies, method + layout->bpf.method_class);
    copy_pointee(copies, klass + layout->bpf.class_name);
    copy_pointee(copies, klass + layout->bpf.class_namespace);
    return mono_method_describe(runtime, copies, method);
}

START_TEST(a_method_has_its_class_image_and_token)
{
    uint64_t inner = make_class("", "Inner");
    put(inner + layout->class_nested_in, make_class("Game", "Outer"), 8);
    g_autoptr(MonoMethodInfo) info =
        mono_method_describe(runtime, memory, make_method(inner, "Run", make_int()));
    ck_assert_str_eq(info->full_name, "Game.Outer/Inner:Run (int)");
    ck_assert_str_eq(info->class_name, "Game.Outer/Inner");
    ck_assert_str_eq(info->name_space, "Game");
    ck_assert_str_eq(info->image->assembly, "plugin");
    ck_assert_ptr_null(info->image->path);
    ck_assert_uint_eq(info->token, 0x06000007);
}
END_TEST

START_TEST(reports_spell_classes_without_keywords)
{
    uint64_t list = make_instance(make_class("Ns", "List`1"), make_int(), 1);
    uint64_t array = make_class("Ns", "List`1[]");
    set_type(array, ELEMENT_SZARRAY, list);
    ck_assert_str_eq(mono_class_name(runtime, memory, array), "Ns.List`1<System.Int32>[]");
}
END_TEST

START_TEST(a_missing_signature_comes_from_the_definition)
{
    uint64_t parameter = allocate(), open = make_class("", "T");
    put(parameter + layout->parameter_name, make_string("T"), 8);
    set_type(open, ELEMENT_VAR, parameter);
    uint64_t list = make_class("", "List`1"), closed = make_instance(list, make_int(), 1);
    uint64_t definition = make_method(list, "Add", make_instance(list, open, 1));
    uint64_t method = make_method(closed, "Add", open);
    uint64_t generic = memory_read_u64(memory, closed + layout->class_type + layout->type_data);
    put(method + layout->bpf.method_signature, 0, 8);
    put(method + layout->bpf.method_flags, 1 << layout->method_inflated_bit, 4);
    put(method + layout->inflated_definition, definition, 8);
    put(method + layout->inflated_class_arguments,
        memory_read_u64(memory, generic + layout->generic_class_arguments), 8);
    for (int round = 0; round < 2; round++) {
        g_autoptr(MonoMethodInfo) inflated = mono_method_describe(runtime, memory, method);
        g_autoptr(MonoMethodInfo) plain = mono_method_describe(runtime, memory, definition);
        ck_assert_str_eq(inflated->full_name, "List`1<int>:Add (List`1<int>)");
        ck_assert_str_eq(plain->full_name, "List`1:Add (List`1<T>)");
    }
}
END_TEST

START_TEST(a_dynamic_method_has_no_token)
{
    uint64_t method = make_method(make_class("", "Owner"), "patch", make_int());
    put(method + layout->bpf.method_flags,
        DYNAMIC_METHOD << layout->method_wrapper_shift | 1 << layout->bpf.method_dynamic_bit, 4);
    g_autoptr(MonoMethodInfo) info = mono_method_describe(runtime, memory, method);
    ck_assert_str_eq(info->full_name, "(wrapper dynamic-method) Owner:patch (int)");
    ck_assert(info->dynamic && info->wrapper && !info->token);
}
END_TEST

START_TEST(copies_give_a_partial_name_that_is_not_remembered)
{
    uint64_t number = make_int(), inner = make_class("", "Inner");
    put(inner + layout->class_nested_in, make_class("Game", "Outer"), 8);
    const struct {
        uint64_t klass;
        const char *partial, *whole;
    } cases[] = {
        {make_class("Game", "Plain"), "Game.Plain:Run (?)", "Game.Plain:Run (int)"},
        {inner, "?/Inner:Run (?)", "Game.Outer/Inner:Run (int)"},
        {make_instance(make_class("Ns", "List`1"), number, 1), "Ns.List`1<?>:Run (?)",
         "Ns.List`1<int>:Run (int)"},
    };
    uint64_t method = make_method(cases[_i].klass, "Run", number);
    g_autoptr(MonoMethodInfo) partial = describe_from_copies(method);
    ck_assert_str_eq(partial->full_name, cases[_i].partial);
    ck_assert_ptr_null(partial->image);
    g_autoptr(MonoMethodInfo) whole = mono_method_describe(runtime, memory, method);
    ck_assert_str_eq(whole->full_name, cases[_i].whole);
    ck_assert_ptr_nonnull(whole->image);
}
END_TEST

START_TEST(a_class_is_remembered_until_its_domain_goes)
{
    uint64_t klass = make_class("", "First");
    ck_assert_str_eq(mono_class_name(runtime, memory, klass), "First");
    put(klass + layout->bpf.class_name, make_string("Second"), 8);
    ck_assert_str_eq(mono_class_name(runtime, memory, klass), "First");
    mono_runtime_forget(runtime);
    ck_assert_str_eq(mono_class_name(runtime, memory, klass), "Second");
}
END_TEST

START_TEST(cycles_end_in_a_gap)
{
    uint64_t nested = make_class("", "Self"), array = make_class("", "Array");
    put(nested + layout->class_nested_in, nested, 8);
    set_type(array, ELEMENT_SZARRAY, array);
    const uint64_t classes[] = {nested, array, make_instance(make_class("", "Wide"), 0, 20)};
    const char *name = mono_class_name(runtime, memory, classes[_i]);
    ck_assert_ptr_nonnull(strchr(name, '?'));
    ck_assert_uint_lt(strlen(name), 100000);
}
END_TEST

START_TEST(damage_gives_a_well_formed_name_or_none)
{
    uint64_t list = make_instance(make_class("Ns", "List`1"), make_int(), 2);
    uint64_t method = make_method(list, "Run", list);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint8_t *intact = g_memdup2(heap, used);
    unsigned named = 0;
    for (unsigned round = 0; round < 1000; round++) {
        memcpy(heap, intact, used);
        for (unsigned i = 0; i < 40; i++)
            put(BASE + g_rand_int_range(random, 0, used / 8) * 8,
                BASE + g_rand_int_range(random, 0, used / 16) * 16, 8);
        mono_runtime_forget(runtime);
        g_autoptr(MonoMethodInfo) info = mono_method_describe(runtime, memory, method);
        ck_assert(!info || g_str_has_suffix(info->full_name, ")"));
        named += info != nullptr;
    }
    ck_assert(named > 0 && named < 1000);
}
END_TEST

UNIT_SUITE(mono_names)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_method_has_its_class_image_and_token);
    tcase_add_test(tests, reports_spell_classes_without_keywords);
    tcase_add_test(tests, a_missing_signature_comes_from_the_definition);
    tcase_add_test(tests, a_dynamic_method_has_no_token);
    tcase_add_loop_test(tests, copies_give_a_partial_name_that_is_not_remembered, 0, 3);
    tcase_add_test(tests, a_class_is_remembered_until_its_domain_goes);
    tcase_add_loop_test(tests, cycles_end_in_a_gap, 0, 3);
    tcase_add_test(tests, damage_gives_a_well_formed_name_or_none);
}
