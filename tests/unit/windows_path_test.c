#include "symres/windows_path.h"
#include "tests/unit/suite.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <unistd.h>

static char *top;
static Proc *proc;
static WindowsPaths *paths;

static void make(const char *name)
{
    g_autofree char *path = g_build_filename(top, name, nullptr);
    g_autofree char *folder = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(folder, 0700), 0);
    ck_assert(g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, nullptr));
}

static void set_up(void)
{
    top = g_dir_make_tmp("windows-path-XXXXXX", nullptr);
    proc = proc_open(getpid(), nullptr);
    paths = windows_paths_new();
    make("Data/Maps/One.txt");
}

static int remove_entry(const char *path, [[maybe_unused]] const struct stat *status,
                        [[maybe_unused]] int type, [[maybe_unused]] struct FTW *place)
{
    return remove(path);
}

static void tear_down(void)
{
    nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    windows_paths_free(paths);
    proc_free(proc);
    g_free(top);
}

/* Both paths are below `top`. */
static void check(const char *asked, bool folder_only, const char *expected)
{
    g_autofree char *path = g_strconcat(top, "/", asked, nullptr);
    g_autofree char *found = windows_paths_find(paths, proc, path, folder_only, g_get_real_time());
    ck_assert_pstr_eq(found ? found + strlen(top) + 1 : nullptr, expected);
}

START_TEST(only_a_difference_of_spelling_is_reported)
{
    check("DATA\\maps/one.TXT", false, "Data/Maps/One.txt");
    check("data\\nowhere\\..\\.\\maps\\", false, "Data/Maps");
    check("Data/Maps/One.txt", false, nullptr);
    check("Data//Maps/./One.txt", false, nullptr);
    check("data/maps/two.txt", false, nullptr);
    check("data/maps/one.txt/below", false, nullptr);
    check("data/maps/two.txt", true, "Data/Maps");
    check("Data/Maps/two.txt", true, nullptr);
}
END_TEST

START_TEST(a_drive_or_a_leading_backslash_starts_at_the_root)
{
    g_autofree char *with_drive = g_strconcat("d:", top, "\\data", nullptr);
    g_autofree char *rooted = g_strdelimit(g_strconcat(top, "/data", nullptr), "/", '\\');
    check(with_drive, false, "Data");
    check(rooted, false, "Data");
    check("C:\\data", false, nullptr);
}
END_TEST

START_TEST(names_are_compared_one_character_at_a_time)
{
    make("Straße/Ünï");
    make("\xff-Raw");
    check("STRAßE/üNÏ", false, "Straße/Ünï");
    check("STRASSE/üNÏ", false, nullptr);
    check("\xff-raw", false, "\xff-Raw");
}
END_TEST

START_TEST(each_folder_of_the_same_name_is_tried)
{
    make("data/maps/Two.txt");
    make("DATA/MAPS/Three.txt");
    check("data/maps/one.txt", false, "Data/Maps/One.txt");
    check("Data/Maps/two.txt", false, "data/maps/Two.txt");
    check("dAtA/Maps/three.txt", false, "DATA/MAPS/Three.txt");
}
END_TEST

START_TEST(a_listing_does_not_hide_a_new_file)
{
    check("Data/two.txt", false, nullptr);
    make("Data/Two.txt");
    g_usleep(G_USEC_PER_SEC / 2); /* longer than a listing is kept for having been slow */
    check("Data/two.txt", false, "Data/Two.txt");
}
END_TEST

START_TEST(links_that_multiply_the_ways_end_the_search)
{
    g_autofree char *lower = g_build_filename(top, "a", nullptr);
    g_autofree char *upper = g_build_filename(top, "A", nullptr);
    ck_assert(symlink(".", lower) == 0 && symlink(".", upper) == 0);
    check("a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/nothing", false, nullptr);
}
END_TEST

UNIT_SUITE(windows_path)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, only_a_difference_of_spelling_is_reported);
    tcase_add_test(tests, a_drive_or_a_leading_backslash_starts_at_the_root);
    tcase_add_test(tests, names_are_compared_one_character_at_a_time);
    tcase_add_test(tests, each_folder_of_the_same_name_is_tried);
    tcase_add_test(tests, a_listing_does_not_hide_a_new_file);
    tcase_add_test(tests, links_that_multiply_the_ways_end_the_search);
}
