#include "symres/demangle.h"
#include "tests/unit/suite.h"

#include <glib.h>

START_TEST(symbols_get_their_source_names)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"f", "f"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"scan_object.isra.0.cold", "scan_object"},
        {"_ZN4game5World4tickEd.constprop.3", "game::World::tick(double)"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        ck_assert_str_eq(name, cases[i][1]);
    }
}
END_TEST

START_TEST(a_symbol_that_expands_without_bound_is_left_as_it_is)
{
    /* Each parameter is P<T, T> of the one before, so the last has 2^34 parts. */
    g_autoptr(GString) symbol = g_string_new("_Z1f1PIiiE");
    for (const char *previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *previous; previous++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *previous, *previous);
    g_autofree char *name = demangle(symbol->str);
    ck_assert_str_eq(name, symbol->str);

    g_string_truncate(symbol, strlen("_Z1f1PIiiES_IS0_S0_E"));
    g_autofree char *short_name = demangle(symbol->str);
    ck_assert_str_eq(short_name, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}
END_TEST

UNIT_SUITE(demangle)
{
    tcase_add_test(tests, symbols_get_their_source_names);
    tcase_add_test(tests, a_symbol_that_expands_without_bound_is_left_as_it_is);
}
