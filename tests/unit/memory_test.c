#include "tests/unit/fake_memory.h"
#include "tests/unit/suite.h"

START_TEST(string_at_the_end_of_a_mapping_is_read)
{
    static char page[4096];
    g_strlcpy(page + sizeof page - 4, "abc", 4);
    g_autoptr(Memory) memory = fake_memory_new(0x1000, page, sizeof page);
    g_autofree char *text = memory_read_string(memory, 0x1ffc, 100);
    ck_assert_str_eq(text, "abc");
    ck_assert_ptr_null(memory_read_string(memory, 0x1ffc, 2));
    ck_assert_ptr_null(memory_read_string(memory, 0x2000, 100));
}
END_TEST

START_TEST(cache_holds_a_page_until_cleared)
{
    static uint64_t pages[1024];
    g_autoptr(Memory) live = fake_memory_new(0x1000, pages, sizeof pages);
    g_autoptr(Memory) cache = memory_cache_new(live);
    pages[511] = UINT64_C(1) << 32;
    pages[512] = 2;
    ck_assert_uint_eq(memory_read_u64(cache, 0x1ffc), 0x200000001);
    pages[512] = 3;
    ck_assert_uint_eq(memory_read_u64(cache, 0x2000), 2);
    memory_cache_clear(cache);
    ck_assert_uint_eq(memory_read_u64(cache, 0x2000), 3);
    ck_assert_uint_eq(memory_read_u64(cache, 0x2ffc), 0);
}
END_TEST

START_TEST(overlay_prefers_copies_and_outlives_the_target)
{
    static const uint64_t page[512] = {1, 2};
    g_autoptr(Memory) live = fake_memory_new(0x1000, page, sizeof page);
    g_autoptr(Memory) overlay = memory_overlay_new(live);
    uint64_t copy = 7;
    memory_overlay_add(overlay, 0x1000, &copy, sizeof copy);
    memory_overlay_add(overlay, 0x9000, "gone", 5);
    ck_assert_uint_eq(memory_read_u64(overlay, 0x1000), 7);
    ck_assert_uint_eq(memory_read_u64(overlay, 0x1008), 2);
    g_autofree char *text = memory_read_string(overlay, 0x9000, 100);
    ck_assert_str_eq(text, "gone");
}
END_TEST

UNIT_SUITE(memory)
{
    tcase_add_test(tests, string_at_the_end_of_a_mapping_is_read);
    tcase_add_test(tests, cache_holds_a_page_until_cleared);
    tcase_add_test(tests, overlay_prefers_copies_and_outlives_the_target);
}
