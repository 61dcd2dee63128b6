#include "symres/metadata/source_lines.h"
#include "tests/unit/fake_metadata.h"
#include "tests/unit/suite.h"

#define METHOD TOKEN(TABLE_METHOD_DEF, 1)

/*
 * Both formats describe the same method: hidden at IL offset 0, src/A.cs:10 at 2, hidden at 5,
 * src/A.cs:7 at 9, and src/B.cs:8 at 30.
 */
static GByteArray *pdb_bytes(void)
{
    g_autoptr(FakeMetadata) fake = fake_metadata_new(false);
    uint8_t folder = FAKE_BLOB(fake, 's', 'r', 'c');
    uint8_t a = FAKE_BLOB(fake, 'A', '.', 'c', 's');
    uint8_t b = FAKE_BLOB(fake, '/', 'B', '.', 'c', 's');
    FAKE_ROW(fake, TABLE_DOCUMENT, FAKE_BLOB(fake, '/', folder, a));
    FAKE_ROW(fake, TABLE_DOCUMENT, FAKE_BLOB(fake, 0, folder, b));
    static const uint8_t records[] = {
        0,  1,             /* no locals; the first document */
        0,  0, 0,          /* hidden */
        2,  0, 4, 10,   1, /* line 10 */
        3,  0, 0,          /* hidden */
        4,  1, 0, 0x7b, 0, /* three lines back */
        0,  2,             /* the second document */
        21, 0, 4, 2,    0, /* one line on */
    };
    FAKE_ROW(fake, TABLE_METHOD_DEBUG_INFORMATION, 0, fake_blob(fake, records, sizeof records));
    return fake_metadata_bytes(fake);
}

static GByteArray *mdb_bytes(void)
{
    enum {
        SOURCES = 112,
        METHODS = SOURCES + 16,
        PATHS = METHODS + 12,
        PROGRAM = PATHS + 18
    };
    static const char paths[] = "\10src/A.cs\10src/B.cs";
    /* clang-format off */
    static const uint8_t program[] = {
        3, 0xed, 0xdf, 0xfb, 0x07, 1,             /* line 0xfeefee */
        3, 0x9c, 0xa0, 0x84, 0xf8, 0x0f, 2, 2, 1, /* back to line 10 */
        3, 0xe4, 0xdf, 0xfb, 0x07, 2, 3, 1,       /* line 0xfeefee */
        3, 0x99, 0xa0, 0x84, 0xf8, 0x0f, 2, 4, 1, /* back to line 7 */
        4, 2, 9 + 21 * 8 + 2,                     /* the second file; both steps in one opcode */
        0, 1, 1,                                  /* the end */
    };
    uint32_t words[PATHS / 4] = {
        0xfd7fa614, 0x45e82623, 50,
        [8] = PROGRAM + sizeof program,
        [14] = 2, SOURCES, 16, 1, METHODS, 12,
        [24] = -1, 8, 9,
        [SOURCES / 4] = 1, PATHS, 2, PATHS + 9,
        [METHODS / 4] = METHOD, 0, PROGRAM,
    };
    /* clang-format on */
    memcpy(&words[4], FAKE_ID, GUID_SIZE);
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (uint8_t *)words, sizeof words);
    g_byte_array_append(bytes, (const uint8_t *)paths, sizeof paths - 1);
    return g_byte_array_append(bytes, program, sizeof program);
}

static const struct {
    GByteArray *(*bytes)(void);
    SymbolFile *(*open)(const uint8_t *id, const Extent *file);
} formats[] = {{pdb_bytes, portable_pdb_open}, {mdb_bytes, mdb_open}};

static SourceLines *open_lines(int format, const GByteArray *bytes, const uint8_t *id)
{
    return source_lines_new(
        formats[format].open(id, &(Extent){.bytes = bytes->data, .size = bytes->len}));
}

static void assert_line(SourceLines *lines, uint32_t il_offset, const char *expected_file,
                        uint32_t expected_line)
{
    const char *file = nullptr;
    uint32_t line = 0;
    ck_assert(source_lines_find(lines, METHOD, il_offset, &file, &line) ==
              (expected_file != nullptr));
    ck_assert_pstr_eq(file, expected_file);
    ck_assert_uint_eq(line, expected_line);
}

START_TEST(hidden_code_joins_the_line_before_it)
{
    g_autoptr(GByteArray) bytes = formats[_i].bytes();
    g_autoptr(SourceLines) lines = open_lines(_i, bytes, FAKE_ID);
    assert_line(lines, 1, nullptr, 0);
    assert_line(lines, 2, "src/A.cs", 10);
    assert_line(lines, 8, "src/A.cs", 10);
    assert_line(lines, 29, "src/A.cs", 7);
    assert_line(lines, 30, "src/B.cs", 8);
    assert_line(lines, UINT32_MAX, "src/B.cs", 8);
}
END_TEST

START_TEST(first_line_skips_hidden_code_and_needs_a_known_method)
{
    g_autoptr(GByteArray) bytes = formats[_i].bytes();
    g_autoptr(SourceLines) lines = open_lines(_i, bytes, FAKE_ID);
    const char *file;
    uint32_t line;
    ck_assert(source_lines_first(lines, METHOD, &file, &line));
    ck_assert_uint_eq(line, 10);
    ck_assert(!source_lines_first(lines, METHOD + 1, &file, &line));
    ck_assert(!source_lines_first(lines, TOKEN(TABLE_MEMBER_REF, 1), &file, &line));
}
END_TEST

START_TEST(symbols_with_another_id_or_cut_short_are_refused)
{
    g_autoptr(GByteArray) bytes = formats[_i].bytes();
    ck_assert_ptr_null(open_lines(_i, bytes, (const uint8_t *)"0123456789abcdeXghij"));
    while (g_byte_array_set_size(bytes, bytes->len - 1)->len)
        ck_assert_ptr_null(open_lines(_i, bytes, FAKE_ID));
}
END_TEST

START_TEST(damaged_symbols_are_refused_or_read_within_bounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned found = 0;
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GByteArray) bytes = formats[_i].bytes();
        damage_bytes(bytes, random);
        g_autoptr(SourceLines) lines = open_lines(_i, bytes, FAKE_ID);
        const char *file;
        uint32_t line;
        if (lines && source_lines_find(lines, METHOD, round % 40, &file, &line)) {
            ck_assert(line && strlen(file) <= DOCUMENT_PATH_LIMIT);
            found++;
        }
    }
    ck_assert_uint_gt(found, 200);
}
END_TEST

UNIT_SUITE(source_lines)
{
    int count = G_N_ELEMENTS(formats);
    tcase_add_loop_test(tests, hidden_code_joins_the_line_before_it, 0, count);
    tcase_add_loop_test(tests, first_line_skips_hidden_code_and_needs_a_known_method, 0, count);
    tcase_add_loop_test(tests, symbols_with_another_id_or_cut_short_are_refused, 0, count);
    tcase_add_loop_test(tests, damaged_symbols_are_refused_or_read_within_bounds, 0, count);
}
