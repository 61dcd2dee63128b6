#include "symres/maps.h"
#include "tests/unit/suite.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

static Maps *parse(const char *text)
{
    return maps_parse(text, strlen(text));
}

START_TEST(every_field_is_read)
{
    g_autoptr(Maps) maps =
        parse("1000-3000 r-xp 00002000 103:0a 42      /my game/lib.so (deleted)\n"
              "3000-4000 rw-p 00000000 00:00 0 \n"
              "ffffffffff600000-ffffffffff601000 --xp 0 00:00 0   [vsyscall]\n");
    ck_assert_uint_eq(maps_count(maps), 3);
    const Mapping *library = maps_at(maps, 0);
    ck_assert_uint_eq(library->offset, 0x2000);
    ck_assert_uint_eq(library->device, makedev(0x103, 0xa));
    ck_assert_uint_eq(library->inode, 42);
    ck_assert(library->readable && !library->writable && library->executable && library->deleted);
    ck_assert_str_eq(library->path, "/my game/lib.so");
    ck_assert_str_eq(maps_find(maps, 0x3000)->path, "");
    ck_assert_str_eq(maps_find(maps, 0xffffffffff600fff)->path, "[vsyscall]");
}
END_TEST

START_TEST(bad_repeated_and_cut_lines_are_left_out)
{
    g_autoptr(Maps) maps = parse("1000-3000 r--p 0 00:00 0\n"
                                 "2000-4000 r--p 0 00:00 0\n"
                                 "6000-5000 r--p 0 00:00 0\n"
                                 "7000-8000 r-\n"
                                 "\n"
                                 "8000-9000 r--p 0 08:01 7 /usr/li");
    ck_assert_uint_eq(maps_count(maps), 1);
    ck_assert_uint_eq(maps_at(maps, 0)->end, 0x3000);
}
END_TEST

START_TEST(root_is_stripped_only_as_a_whole_folder)
{
    g_autoptr(Maps) maps = parse("1000-2000 r--p 0 08:01 1 /jail/lib/a.so\n"
                                 "2000-3000 r--p 0 08:01 2 /jailer/b.so\n");
    maps_strip_root(maps, "/");
    maps_strip_root(maps, "/jail");
    ck_assert_str_eq(maps_at(maps, 0)->path, "/lib/a.so");
    ck_assert_str_eq(maps_at(maps, 1)->path, "/jailer/b.so");
}
END_TEST

START_TEST(lookup_agrees_with_the_list_that_was_printed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new(nullptr);
    uint64_t inode_at[256] = {};
    for (uint64_t start = 0, end; start < G_N_ELEMENTS(inode_at) - 8; start = end) {
        end = start + g_rand_int_range(random, 1, 8);
        if (g_rand_boolean(random))
            continue;
        g_string_append_printf(text, "%" PRIx64 "-%" PRIx64 " r--p 0 08:01 %" PRIu64 " /f\n", start,
                               end, end);
        for (uint64_t address = start; address < end; address++)
            inode_at[address] = end;
    }
    g_autoptr(Maps) maps = parse(text->str);
    for (size_t address = 0; address < G_N_ELEMENTS(inode_at); address++) {
        const Mapping *mapping = maps_find(maps, address);
        ck_assert_uint_eq(mapping ? mapping->inode : 0, inode_at[address]);
    }
}
END_TEST

UNIT_SUITE(maps)
{
    tcase_add_test(tests, every_field_is_read);
    tcase_add_test(tests, bad_repeated_and_cut_lines_are_left_out);
    tcase_add_test(tests, root_is_stripped_only_as_a_whole_folder);
    tcase_add_loop_test(tests, lookup_agrees_with_the_list_that_was_printed, 0, 4);
}
