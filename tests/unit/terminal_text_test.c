#include "reports/terminal_text.h"
#include "tests/unit/suite.h"

static const struct {
    const char *text;
    size_t width;
    const char *fitted;
} cases[] = {
    {"Shop.Web.Page:Render (int,string)", 33, "Shop.Web.Page:Render (int,string)"},
    {"Shop.Web.Page:Render (int,string)", 32, "Shop.Web.Page:Render (...)"},
    {"Shop.Web.Page:Render (int,string) Page.cs:7", 30, "...Page:Render (...) Page.cs:7"},
    {"/a/long/path/to/file.txt", 15, "/a/l...file.txt"},
    {"測定測定測定測定", 9, "測...測定"},
    {"\x1b[0m\n\xc2\x9b\xe2\x80\xae\xff", 99, "\\x1b[0m\\x0a\\x9b\\u202e\xef\xbf\xbd"},
};

START_TEST(names_lose_what_matters_least)
{
    g_autofree char *fitted = terminal_text_fit(cases[_i].text, cases[_i].width);
    ck_assert_str_eq(fitted, cases[_i].fitted);
}
END_TEST

START_TEST(any_text_fits_any_width)
{
    static const char *const pieces[] = {"a", ".", ":", " (", ")", "測", "\xcc\x81", "\xff", "\t"};
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(nullptr);
        for (int i = g_rand_int_range(dice, 0, 30); i; i--)
            g_string_append(text, pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))]);
        size_t width = g_rand_int_range(dice, 0, 30);
        g_autofree char *fitted = terminal_text_fit(text->str, width);
        ck_assert(g_utf8_validate(fitted, -1, nullptr) && terminal_text_width(fitted) <= width);
    }
}
END_TEST

UNIT_SUITE(terminal_text)
{
    tcase_add_loop_test(tests, names_lose_what_matters_least, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, any_text_fits_any_width);
}
