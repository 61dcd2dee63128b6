#include "symres/metadata/assembly.h"
#include "symres/metadata/method_name.h"
#include "tests/unit/fake_memory.h"
#include "tests/unit/fake_metadata.h"
#include "tests/unit/suite.h"

enum {
    VOID = 0x01,
    I4 = 0x08,
    BASE = 0x10000
};

/* As a signature has them. */
#define TYPE_DEF(row) ((row) << 2)
#define TYPE_SPEC(row) ((row) << 2 | 2)

/* Ns.Outer/Box`1<T>, with `void Put<U>(T, U[]&)`; then a call of Box<int>.Put<!!0>. */
static FakeMetadata *box_metadata(bool wide_heaps)
{
    FakeMetadata *fake = fake_metadata_new(wide_heaps);
    uint32_t put = fake_string(fake, "Put");
    uint32_t signature = FAKE_BLOB(fake, SIGNATURE_GENERIC, 1, 2, VOID, ELEMENT_VAR, 0,
                                   ELEMENT_BYREF, ELEMENT_SZARRAY, ELEMENT_MVAR, 0);
    FAKE_ROW(fake, TABLE_MODULE, 0, fake_string(fake, "Box.netmodule"));
    FAKE_ROW(fake, TABLE_TYPE_DEF, 0, fake_string(fake, "Outer"), fake_string(fake, "Ns"), 0, 1, 1);
    FAKE_ROW(fake, TABLE_TYPE_DEF, 0, fake_string(fake, "Box`1"), 0, 0, 1, 1);
    FAKE_ROW(fake, TABLE_NESTED_CLASS, 2, 1);
    FAKE_ROW(fake, TABLE_METHOD_DEF, 0, 0, 0, put, signature);
    FAKE_ROW(fake, TABLE_GENERIC_PARAM, 0, 0, 1 << 1 | 1, fake_string(fake, "U"));
    FAKE_ROW(fake, TABLE_GENERIC_PARAM, 0, 0, 2 << 1, fake_string(fake, "T"));
    FAKE_ROW(fake, TABLE_TYPE_SPEC,
             FAKE_BLOB(fake, ELEMENT_GENERICINST, ELEMENT_CLASS, TYPE_DEF(2), 1, I4));
    FAKE_ROW(fake, TABLE_MEMBER_REF, 1 << 3 | 4, put, signature);
    FAKE_ROW(fake, TABLE_METHOD_SPEC, 1 << 1 | 1, FAKE_BLOB(fake, 0x0a, 1, ELEMENT_MVAR, 0));
    return fake;
}

/* A PE32 file of one section, which holds the CLI header and then the metadata. */
static GByteArray *box_assembly(void)
{
    enum {
        PE = 0x40,
        DIRECTORIES = PE + 24 + 96,
        SECTION = DIRECTORIES + 128,
        CLI = 0x180,
        ROOT = 0x190,
        RVA = 0x2000
    };
    g_autoptr(FakeMetadata) fake = box_metadata(false);
    g_autoptr(GByteArray) metadata = fake_metadata_bytes(fake);
    const uint32_t words[ROOT / 4] = {
        [0] = 'M' | 'Z' << 8,
        [0x3c / 4] = PE,
        [PE / 4] = 'P' | 'E' << 8,
        [PE / 4 + 1] = 1 << 16,
        [DIRECTORIES / 4 + 2 * 14] = RVA,
        [SECTION / 4 + 3] = RVA,
        [SECTION / 4 + 4] = ROOT - CLI + metadata->len,
        [SECTION / 4 + 5] = CLI,
        [CLI / 4 + 2] = RVA + ROOT - CLI,
    };
    return g_byte_array_prepend(g_steal_pointer(&metadata), (const uint8_t *)words, sizeof words);
}

static Assembly *read_from_memory(const GByteArray *file, size_t readable, GError **error)
{
    g_autoptr(Memory) memory = fake_memory_new(BASE, file->data, readable);
    return assembly_read(memory, BASE, file->len, error);
}

static void assert_name(Tables *tables, uint32_t token, const TypeArguments *arguments,
                        const char *expected)
{
    g_autoptr(MethodName) name = method_name_read(tables, token, arguments);
    ck_assert_ptr_nonnull(name);
    g_autofree char *text = method_name_spell(name);
    ck_assert_str_eq(text, expected);
    ck_assert_str_eq(name->name_space, "Ns");
}

START_TEST(compressed_integers_are_those_of_the_standard)
{
    static const uint8_t bytes[] = {0x7f, 0xae, 0x57, 0xdf, 0xff, 0xff, 0xff, 0x7b, 0x80,
                                    0x80, 0x80, 0x01, 0xc0, 0,    0,    1,    0xc0};
    Cursor cursor = {.at = bytes, .left = sizeof bytes};
    ck_assert_uint_eq(cursor_compressed(&cursor), 0x7f);
    ck_assert_uint_eq(cursor_compressed(&cursor), 0x2e57);
    ck_assert_uint_eq(cursor_compressed(&cursor), 0x1fffffff);
    ck_assert_int_eq(cursor_compressed_signed(&cursor), -3);
    ck_assert_int_eq(cursor_compressed_signed(&cursor), 64);
    ck_assert_int_eq(cursor_compressed_signed(&cursor), -8192);
    ck_assert_int_eq(cursor_compressed_signed(&cursor), -268435456);
    ck_assert(!cursor.failed);
    ck_assert_uint_eq(cursor_compressed(&cursor), 0);
    ck_assert(cursor.failed);
}
END_TEST

START_TEST(type_arguments_are_substituted)
{
    g_autoptr(FakeMetadata) fake = box_metadata(_i);
    g_autoptr(Tables) tables = fake_metadata_tables(fake);
    TypeArguments given = {(char *[]){"T_REF", nullptr}, (char *[]){"long", nullptr}};
    assert_name(tables, TOKEN(TABLE_METHOD_DEF, 1), nullptr, "Ns.Outer/Box`1:Put<U> (T,U[]&)");
    assert_name(tables, TOKEN(TABLE_METHOD_DEF, 1), &given,
                "Ns.Outer/Box`1<T_REF>:Put<long> (T_REF,long[]&)");
    assert_name(tables, TOKEN(TABLE_METHOD_SPEC, 1), &given,
                "Ns.Outer/Box`1<int>:Put<long> (int,long[]&)");
    assert_name(tables, TOKEN(TABLE_METHOD_SPEC, 1), nullptr,
                "Ns.Outer/Box`1<int>:Put<!!0> (int,!!0[]&)");
    ck_assert_ptr_null(method_name_read(tables, TOKEN(TABLE_MEMBER_REF, 1), &given));
    given.of_class = (char *[]){nullptr};
    ck_assert_ptr_null(method_name_read(tables, TOKEN(TABLE_METHOD_DEF, 1), &given));
}
END_TEST

START_TEST(only_whole_keywords_become_classes)
{
    static const char *const cases[][2] = {
        {"string", "System.String"},
        {"Map`2<int[], List`1<uint16>>", "Map`2<System.Int32[], List`1<System.UInt16>>"},
        {"Ns.int/object<integer>", "Ns.int/object<integer>"},
        {"App/<single>d__1<bool>", "App/<single>d__1<System.Boolean>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = type_name_without_keywords(cases[i][0]);
        ck_assert_str_eq(text, cases[i][1]);
    }
}
END_TEST

START_TEST(token_without_a_method_has_no_name)
{
    g_autoptr(FakeMetadata) fake = box_metadata(false);
    g_autoptr(Tables) tables = fake_metadata_tables(fake);
    const uint32_t tokens[] = {0, TOKEN(TABLE_METHOD_DEF, 0), TOKEN(TABLE_METHOD_DEF, 2),
                               TOKEN(TABLE_TYPE_DEF, 1), UINT32_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(tokens); i++)
        ck_assert_ptr_null(method_name_read(tables, tokens[i], nullptr));
}
END_TEST

START_TEST(types_that_contain_themselves_have_no_name)
{
    g_autoptr(FakeMetadata) fake = fake_metadata_new(false);
    uint32_t nested = FAKE_ROW(fake, TABLE_TYPE_DEF, 0, fake_string(fake, "Loop"));
    FAKE_ROW(fake, TABLE_NESTED_CLASS, 1, 1);
    uint32_t spec = FAKE_ROW(fake, TABLE_TYPE_SPEC, FAKE_BLOB(fake, ELEMENT_CLASS, TYPE_SPEC(1)));
    g_autoptr(Tables) tables = fake_metadata_tables(fake);
    ck_assert_ptr_null(type_name_of_token(tables, nested, nullptr));
    ck_assert_ptr_null(type_name_namespace(tables, nested));
    ck_assert_ptr_null(type_name_of_token(tables, spec, nullptr));
}
END_TEST

START_TEST(type_that_doubles_at_each_level_is_refused)
{
    g_autoptr(FakeMetadata) fake = fake_metadata_new(false);
    uint32_t last = FAKE_ROW(fake, TABLE_TYPE_SPEC, FAKE_BLOB(fake, I4));
    for (uint8_t row = 1; row < 30; row++)
        last = FAKE_ROW(fake, TABLE_TYPE_SPEC,
                        FAKE_BLOB(fake, ELEMENT_FNPTR, 0, 1, ELEMENT_CLASS, TYPE_SPEC(row),
                                  ELEMENT_CLASS, TYPE_SPEC(row)));
    g_autoptr(Tables) tables = fake_metadata_tables(fake);
    g_autofree char *small = type_name_of_token(tables, TOKEN(TABLE_TYPE_SPEC, 5), nullptr);
    ck_assert_str_eq(small, "*()");
    ck_assert_ptr_null(type_name_of_token(tables, last, nullptr));
}
END_TEST

START_TEST(each_method_belongs_to_the_type_whose_run_holds_it)
{
    enum {
        METHODS = 200
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(FakeMetadata) fake = fake_metadata_new(false);
    uint32_t owners[METHODS + 1], owner = 0;
    for (uint32_t position = 1; position <= METHODS; position++) {
        while (!owner || g_rand_int_range(random, 0, 3) == 0) /* some types have no methods */
            owner = FAKE_ROW(fake, TABLE_TYPE_DEF, 0, 0, 0, 0, 1, position);
        uint32_t row = _i % 2 ? position * 7 % METHODS + 1 : position;
        if (_i % 2)
            FAKE_ROW(fake, TABLE_METHOD_PTR, row);
        FAKE_ROW(fake, TABLE_METHOD_DEF, 0);
        owners[row] = owner;
    }
    g_autoptr(Tables) tables = fake_metadata_tables(fake);
    for (uint32_t row = 1; row <= METHODS; row++)
        ck_assert_uint_eq(tables_method_owner(tables, TOKEN(TABLE_METHOD_DEF, row)), owners[row]);
}
END_TEST

START_TEST(assembly_outlives_the_memory_it_was_read_from)
{
    GByteArray *file = box_assembly();
    g_autoptr(Assembly) assembly = read_from_memory(file, file->len, nullptr);
    g_byte_array_unref(file);
    ck_assert_str_eq(assembly_name(assembly), "Box.netmodule");
    ck_assert_str_eq(assembly_mvid(assembly), "33323130-3534-3736-3839-616263646566");
    g_autofree char *name = assembly_method_name(assembly, TOKEN(TABLE_METHOD_DEF, 1));
    ck_assert_str_eq(name, "Ns.Outer/Box`1:Put<U> (T,U[]&)");
}
END_TEST

START_TEST(assembly_cut_anywhere_is_refused_with_a_reason)
{
    g_autoptr(GByteArray) file = box_assembly();
    for (size_t readable = 0; readable < file->len; readable++) {
        g_autoptr(GError) error = nullptr;
        ck_assert_ptr_null(read_from_memory(file, readable, &error));
        ck_assert_ptr_nonnull(error);
    }
}
END_TEST

START_TEST(damaged_assembly_is_refused_or_read_within_bounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned named = 0;
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GByteArray) file = box_assembly();
        damage_bytes(file, random);
        g_autoptr(GError) error = nullptr;
        g_autoptr(Assembly) assembly = read_from_memory(file, file->len, &error);
        ck_assert(!assembly != !error);
        if (!assembly)
            continue;
        g_autofree char *method = assembly_method_name(assembly, TOKEN(TABLE_METHOD_DEF, 1));
        g_autofree char *call = assembly_method_name(assembly, TOKEN(TABLE_METHOD_SPEC, 1));
        named += method && call;
    }
    ck_assert_uint_gt(named, 200);
}
END_TEST

UNIT_SUITE(metadata)
{
    tcase_add_test(tests, compressed_integers_are_those_of_the_standard);
    tcase_add_loop_test(tests, type_arguments_are_substituted, 0, 2);
    tcase_add_test(tests, only_whole_keywords_become_classes);
    tcase_add_test(tests, token_without_a_method_has_no_name);
    tcase_add_test(tests, types_that_contain_themselves_have_no_name);
    tcase_add_test(tests, type_that_doubles_at_each_level_is_refused);
    tcase_add_loop_test(tests, each_method_belongs_to_the_type_whose_run_holds_it, 0, 4);
    tcase_add_test(tests, assembly_outlives_the_memory_it_was_read_from);
    tcase_add_test(tests, assembly_cut_anywhere_is_refused_with_a_reason);
    tcase_add_test(tests, damaged_assembly_is_refused_or_read_within_bounds);
}
