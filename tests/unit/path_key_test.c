#include "symres/path_key.h"
#include "tests/unit/suite.h"

#include <glib.h>

static uint64_t key(const char *text)
{
    return path_key_of_text(text, PATH_SEPARATOR_SLASH);
}

static PathLikeness likeness(const char *text)
{
    glong length;
    g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, nullptr, &length, nullptr);
    return path_likeness(units, length);
}

START_TEST(case_backslashes_and_the_starting_point_all_matter)
{
    const char *const texts[] = {"a/b", "A/b", "a\\b", "ab", "b/a", "/a/b", "../a/b", "", "/", "é"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        for (size_t j = 0; j < i; j++)
            ck_assert_uint_ne(key(texts[i]), key(texts[j]));
    ck_assert_uint_eq(key("./x/..//a/./b/"), key("a/b"));
    ck_assert_uint_eq(key("x/../../a"), key("../a"));
    ck_assert_uint_eq(key("\xff"), 0);
}
END_TEST

START_TEST(a_path_with_turned_backslashes_is_a_match_of_its_own_kind)
{
    uint64_t turned = path_key_of_text("a/b", PATH_SEPARATOR_EITHER);
    ck_assert_uint_eq(turned, path_key_of_text("a\\b", PATH_SEPARATOR_EITHER));
    ck_assert_uint_ne(turned, key("a/b"));
}
END_TEST

static char *random_path(GRand *random)
{
    static const char *const parts[] = {"a", "b", "ab", ".", "..", "", "...", "a\\b"};
    GString *path = g_string_new("/.");
    for (int count = g_rand_int_range(random, 0, 6); count > 0; count--)
        g_string_append_printf(path, "/%s", parts[g_rand_int(random) % G_N_ELEMENTS(parts)]);
    return g_string_free(path, false);
}

START_TEST(keys_are_equal_just_when_canonical_names_are)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 2000; round++) {
        g_autofree char *a = random_path(random), *b = random_path(random);
        g_autofree char *canonical_a = g_canonicalize_filename(a, nullptr);
        g_autofree char *canonical_b = g_canonicalize_filename(b, nullptr);
        ck_assert_uint_eq(key(a), key(canonical_a));
        ck_assert_int_eq(key(a) == key(b), g_str_equal(canonical_a, canonical_b));
    }
}
END_TEST

START_TEST(strings_are_ranked_by_their_characters)
{
    ck_assert_int_eq(likeness("<p>a\\b</p>"), PATH_LIKENESS_NONE);
    ck_assert_int_eq(likeness("two\nlines.txt"), PATH_LIKENESS_NONE);
    ck_assert_int_eq(likeness("Été"), PATH_LIKENESS_WORD);
    ck_assert_int_eq(likeness("a.txt"), PATH_LIKENESS_PATH);
    ck_assert_int_eq(likeness("a\\b.txt"), PATH_LIKENESS_BACKSLASH);
}
END_TEST

UNIT_SUITE(path_key)
{
    tcase_add_test(tests, case_backslashes_and_the_starting_point_all_matter);
    tcase_add_test(tests, a_path_with_turned_backslashes_is_a_match_of_its_own_kind);
    tcase_add_loop_test(tests, keys_are_equal_just_when_canonical_names_are, 0, 4);
    tcase_add_test(tests, strings_are_ranked_by_their_characters);
}
