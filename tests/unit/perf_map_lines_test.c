#include "symres/perf_map_lines.h"
#include "tests/unit/suite.h"

static void add(PerfMapLines *lines, const char *text)
{
    perf_map_lines_add(lines, text, strlen(text));
}

START_TEST(lines_are_read_as_jits_and_editors_write_them)
{
    g_autoptr(PerfMapLines) lines = perf_map_lines_new();
    add(lines, "100 10 A:B (int, string)\r\n\n0x200\t0X1F  spaced \n");
    ck_assert_str_eq(perf_map_lines_name(lines, 0x10f), "A:B (int, string)");
    ck_assert_ptr_null(perf_map_lines_name(lines, 0x110));
    ck_assert_str_eq(perf_map_lines_name(lines, 0x21e), "spaced");
    ck_assert_uint_eq(perf_map_lines_ignored(lines), 0);
}
END_TEST

START_TEST(bad_lines_are_counted_and_name_nothing)
{
    g_autoptr(PerfMapLines) lines = perf_map_lines_new();
    g_autofree char *endless = g_strnfill(200000, 'x');
    static const char with_hole[] = "100 10 hole\0\0\0\n";
    add(lines, "100 10\n100 -1 negative\n10z 10 letters\n100 ffffffffffffffff wraps\n"
               "10000000000000100 0 wide\n100 10 ");
    add(lines, endless);
    add(lines, "\n");
    perf_map_lines_add(lines, with_hole, sizeof with_hole - 1);
    add(lines, "300 10 good\n100 10 cut sho");
    ck_assert_ptr_null(perf_map_lines_name(lines, 0x100));
    ck_assert_str_eq(perf_map_lines_name(lines, 0x300), "good");
    ck_assert_uint_eq(perf_map_lines_ignored(lines), 8);
    add(lines, "rt\n");
    ck_assert_str_eq(perf_map_lines_name(lines, 0x100), "cut short");
    ck_assert_uint_eq(perf_map_lines_ignored(lines), 7);
}
END_TEST

/* Overlapping, empty and nameless lines, fed in random pieces, against a name for each byte. */
START_TEST(the_last_line_that_covers_an_address_wins)
{
    static const char *const names[] = {nullptr, "a", "b", "c", "d", "e"};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *name_at[1024] = {};
    for (int i = 0; i < 100; i++) {
        int start = g_rand_int_range(random, 0, 960), size = g_rand_int_range(random, 0, 64);
        const char *name = names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))];
        g_string_append_printf(text, "%x %x %s\n", start, size, name ? name : "(null)");
        while (size--)
            name_at[start + size] = name;
    }
    g_autoptr(PerfMapLines) lines = perf_map_lines_new();
    for (size_t at = 0, size; at < text->len; at += size) {
        size = g_rand_int_range(random, 0, MIN(40, text->len - at + 1));
        perf_map_lines_add(lines, text->str + at, size);
    }
    for (size_t address = 0; address < G_N_ELEMENTS(name_at); address++)
        ck_assert_pstr_eq(perf_map_lines_name(lines, address), name_at[address]);
}
END_TEST

UNIT_SUITE(perf_map_lines)
{
    tcase_add_test(tests, lines_are_read_as_jits_and_editors_write_them);
    tcase_add_test(tests, bad_lines_are_counted_and_name_nothing);
    tcase_add_loop_test(tests, the_last_line_that_covers_an_address_wins, 0, 4);
}
