/* The blob's encodings, on tables that the tests lay out. tests/e2e/test_aot.py has real images. */
#include "symres/mono/aot_decoder.h"
#include "tests/unit/suite.h"

enum {
    FORMAT_4_8 = 137,
    FORMAT_6_8 = 171,
    ROUNDS = 300,
};

static const uint32_t formats[] = {FORMAT_4_8, FORMAT_6_8};

/* Parts of references, as aot-runtime.h numbers them. */
#define WRAPPER 0xff, 252, 0, 0, 0
#define ARRAY_METHOD 0xff, 250, 0, 0, 0
#define ARRAY_CLASS(rank) 6, rank
#define CLASS_AT(offset) 7, offset
#define VARIABLE(position) 5, 0, ELEMENT_VAR, position, 0
#define SHARED_VARIABLE(constraint) 5, 1, constraint

typedef struct {
    AotFile file;
    AotDecoder decoder;
} Fixture;

static void fixture_free(Fixture *fixture)
{
    aot_icalls_free(fixture->decoder.icalls);
    aot_file_clear(&fixture->file);
    elf_file_unref(fixture->file.elf);
    g_free(fixture);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

static Assembly *find_nothing([[maybe_unused]] const char *name, [[maybe_unused]] const char *mvid,
                              [[maybe_unused]] void *data)
{
    return nullptr;
}

/* An image of one segment, in which every table starts at `bytes`. */
static Fixture *fixture_new(uint32_t version, const uint8_t *bytes, size_t size)
{
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = EM_X86_64,
                 .e_version = EV_CURRENT,
                 .e_phoff = sizeof headers.file,
                 .e_phentsize = sizeof headers.segment,
                 .e_phnum = 1},
        .segment = {.p_type = PT_LOAD,
                    .p_filesz = sizeof headers + size,
                    .p_memsz = sizeof headers + size},
    };
    GByteArray *image =
        g_byte_array_append(g_byte_array_new(), (uint8_t *)&headers, sizeof headers);
    g_autoptr(GBytes) whole = g_byte_array_free_to_bytes(g_byte_array_append(image, bytes, size));

    Fixture *fixture = g_new(Fixture, 1);
    AotFile *file = &fixture->file;
    *file = (AotFile){.elf = elf_file_from_bytes(whole, "image", nullptr),
                      .format = aot_format_find(version),
                      .assemblies = g_array_new(false, false, sizeof(AotAssemblyName))};
    ck_assert_ptr_nonnull(file->elf);
    for (size_t i = 0; i < AOT_TABLE_LIMIT; i++)
        file->tables[i] = sizeof headers;
    fixture->decoder =
        (AotDecoder){.file = file, .icalls = aot_icalls_new(file), .find = find_nothing};
    return fixture;
}

#define FIXTURE(version, ...)                                                                      \
    fixture_new(version, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void put_value(GByteArray *bytes, uint32_t value)
{
    uint8_t wide[] = {0xff, value >> 24, value >> 16, value >> 8, value};
    size_t size = value < 0x80 ? 1 : value < 0x4000 ? 2 : value < 0x1f000000 ? 4 : 5;
    wide[sizeof wide - size] |= size == 2 ? 0x80 : size == 4 ? 0xc0 : 0;
    g_byte_array_append(bytes, wide + sizeof wide - size, size);
}

static uint32_t random_value(GRand *random)
{
    return g_rand_int(random) >> g_rand_int_range(random, 0, 32);
}

static char *decode_method(Fixture *fixture, uint32_t offset)
{
    AotReader reader = aot_reader_in(&fixture->file, AOT_BLOB, offset);
    g_auto(AotMethodRef) method = {};
    fixture->decoder.spent = 0;
    bool known = aot_decode_method(&fixture->decoder, &reader, &method);
    ck_assert_uint_eq(fixture->decoder.depth, 0);
    return known ? method_name_spell(method.name) : nullptr;
}

static void assert_method(Fixture *taken, const char *expected)
{
    g_autoptr(Fixture) fixture = taken;
    g_autofree char *name = decode_method(fixture, 0);
    ck_assert_pstr_eq(name, expected);
}

START_TEST(values_of_every_width_come_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint32_t values[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++)
        put_value(bytes, values[i] = random_value(random));
    g_autoptr(Fixture) fixture = fixture_new(FORMAT_6_8, bytes->data, bytes->len);
    AotReader reader = aot_reader_in(&fixture->file, AOT_BLOB, 0);
    for (size_t i = 0; i < ROUNDS; i++)
        ck_assert_uint_eq(aot_read_value(&reader), values[i]);
    ck_assert(!reader.failed);
    ck_assert_uint_eq(aot_read_value(&reader), 0);
    ck_assert(reader.failed);
}
END_TEST

START_TEST(offset_table_gives_back_offsets_in_any_order)
{
    enum {
        GROUP = 10,
        GROUPS = ROUNDS / GROUP
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    uint32_t width = _i, offsets[ROUNDS];
    uint32_t header[] = {ROUNDS, GROUP, GROUPS, width};
    g_autoptr(GByteArray) table =
        g_byte_array_append(g_byte_array_new(), (uint8_t *)header, sizeof header);
    g_autoptr(GByteArray) data = g_byte_array_new();
    for (size_t i = 0; i < ROUNDS; i++) {
        offsets[i] = random_value(random);
        if (i % GROUP == 0)
            g_byte_array_append(table, (uint8_t *)&data->len, width);
        put_value(data, offsets[i] - (i % GROUP ? offsets[i - 1] : 0));
    }
    g_byte_array_append(table, data->data, data->len);

    g_autoptr(Fixture) fixture = fixture_new(FORMAT_6_8, table->data, table->len);
    for (uint32_t i = 0; i < ROUNDS; i++) {
        AotReader reader = aot_file_ex_info(&fixture->file, i);
        ck_assert_int_eq(reader.failed, width == 3);
        ck_assert(reader.failed || reader.address == fixture->file.tables[AOT_BLOB] + offsets[i]);
    }
    ck_assert(aot_file_ex_info(&fixture->file, ROUNDS).failed);
}
END_TEST

START_TEST(array_methods_take_an_index_for_each_dimension)
{
    assert_method(FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(2), VARIABLE(0), 4),
                  "!0[,]:Set (int,int,!0)");
    assert_method(FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(1), VARIABLE(0), 1),
                  "!0[]:.ctor (int,int)");
    assert_method(FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(1), VARIABLE(0), 5), nullptr);
    assert_method(FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(33), VARIABLE(0), 2), nullptr);
}
END_TEST

START_TEST(shared_variables_are_named_after_their_constraint)
{
    assert_method(
        FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(1), SHARED_VARIABLE(0x1c), VARIABLE(1), 2),
        "!1_REF[]:Get (int)");
    assert_method(
        FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(1), SHARED_VARIABLE(0x07), VARIABLE(1), 2),
        "!1_UINT16[]:Get (int)");
}
END_TEST

START_TEST(wrappers_are_numbered_by_format)
{
    assert_method(FIXTURE(FORMAT_4_8, WRAPPER, 19, 3, 3),
                  "object:virt_stelemref_interface (intptr,object)");
    assert_method(FIXTURE(FORMAT_6_8, WRAPPER, 18, 3, 3),
                  "object:virt_stelemref_class_small_idepth (intptr,object)");
    assert_method(FIXTURE(FORMAT_6_8, WRAPPER, 18, 3, 6), nullptr);
    assert_method(FIXTURE(FORMAT_6_8, WRAPPER, 99), nullptr);
}
END_TEST

START_TEST(class_that_contains_itself_is_refused)
{
    assert_method(FIXTURE(FORMAT_6_8, ARRAY_METHOD, ARRAY_CLASS(1), CLASS_AT(5), 2), nullptr);
}
END_TEST

/* Each class is an instance with the one before it as its definition and as its argument. */
START_TEST(name_that_doubles_at_each_level_is_refused)
{
    g_autoptr(GByteArray) blob =
        g_byte_array_append(g_byte_array_new(), (uint8_t[]){VARIABLE(0)}, 5);
    uint32_t previous = 0, methods[30];
    for (size_t level = 0; level < G_N_ELEMENTS(methods); level++) {
        uint32_t class = blob->len;
        uint32_t instance[] = {4, CLASS_AT(previous), 1, CLASS_AT(previous)};
        uint32_t method[] = {250U << 24, ARRAY_CLASS(1), CLASS_AT(class), 2};
        for (size_t i = 0; i < G_N_ELEMENTS(instance); i++)
            put_value(blob, instance[i]);
        methods[level] = blob->len;
        for (size_t i = 0; i < G_N_ELEMENTS(method); i++)
            put_value(blob, method[i]);
        previous = class;
    }
    g_autoptr(Fixture) fixture = fixture_new(FORMAT_4_8, blob->data, blob->len);
    g_autofree char *small = decode_method(fixture, methods[1]);
    ck_assert_pstr_eq(small, "!0<!0><!0<!0>>[]:Get (int)");
    ck_assert_ptr_null(decode_method(fixture, methods[G_N_ELEMENTS(methods) - 1]));
}
END_TEST

START_TEST(random_wrappers_give_a_whole_name_or_none)
{
    enum {
        STRIDE = 24,
        COUNT = 10 * ROUNDS
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    static uint8_t blob[COUNT][STRIDE];
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t j = 0; j < STRIDE; j++)
            blob[i][j] = g_rand_int_range(random, 0, g_rand_boolean(random) ? 9 : 32);
        memcpy(blob[i], (uint8_t[]){WRAPPER}, sizeof((uint8_t[]){WRAPPER}));
    }
    g_autoptr(Fixture) fixture = fixture_new(formats[_i], (uint8_t *)blob, sizeof blob);
    unsigned named = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        g_autofree char *name = decode_method(fixture, i * STRIDE);
        named += name != nullptr;
        ck_assert(!name ||
                  (strchr(name, ':') && g_str_has_suffix(name, ")") && !strstr(name, "(null)")));
    }
    ck_assert_uint_gt(named, COUNT / 50);
}
END_TEST

UNIT_SUITE(aot)
{
    tcase_add_test(tests, values_of_every_width_come_back);
    tcase_add_loop_test(tests, offset_table_gives_back_offsets_in_any_order, 2, 5);
    tcase_add_test(tests, array_methods_take_an_index_for_each_dimension);
    tcase_add_test(tests, shared_variables_are_named_after_their_constraint);
    tcase_add_test(tests, wrappers_are_numbered_by_format);
    tcase_add_test(tests, class_that_contains_itself_is_refused);
    tcase_add_test(tests, name_that_doubles_at_each_level_is_refused);
    tcase_add_loop_test(tests, random_wrappers_give_a_whole_name_or_none, 0, G_N_ELEMENTS(formats));
}
