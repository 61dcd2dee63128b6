#include "symres/mono/sequence_points.h"
#include "tests/unit/suite.h"

enum {
    POINTS = 30,
    NONE = -1,
};

static void append_step(GByteArray *stream, int32_t step)
{
    uint32_t zigzag = (uint32_t)step << 1 ^ (uint32_t)(step >> 31);
    do {
        uint8_t byte = (zigzag & 0x7f) | (zigzag > 0x7f ? 0x80 : 0);
        g_byte_array_append(stream, &byte, 1);
    } while (zigzag >>= 7);
}

static int find(const SequencePoints *points, uint32_t native_offset)
{
    uint32_t il_offset;
    return sequence_points_find(points, native_offset, &il_offset) ? (int)il_offset : NONE;
}

/* Mono scans from the start and stops at the first point beyond, even if later ones go back. */
START_TEST(any_order_gives_what_a_scan_gives)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GByteArray) stream = g_byte_array_new();
    int il[POINTS + 1] = {}, native[POINTS + 1] = {};
    for (int i = 1; i <= POINTS; i++) {
        il[i] = g_rand_int_range(random, 0, 20000);
        native[i] = i * 20 + g_rand_int_range(random, 0, 90);
        append_step(stream, il[i] - il[i - 1]);
        append_step(stream, native[i] - native[i - 1]);
    }
    g_autoptr(SequencePoints) points = sequence_points_new(stream->data, stream->len, false);
    for (int offset = 0; offset < 800; offset++) {
        int expected = NONE;
        for (int i = 1; i <= POINTS && native[i] <= offset; i++)
            expected = il[i];
        ck_assert_int_eq(find(points, offset), expected);
    }
}
END_TEST

START_TEST(a_debuggers_entry_and_exit_have_no_offset)
{
    /* Each point: IL step, native step, flags, the number of successors, and those. */
    static const uint8_t stream[] = {1, 8, 0, 1, 1, 12, 8, 0, 2, 0, 2, 0, 8, 2, 0};
    g_autoptr(SequencePoints) points = sequence_points_new(stream, sizeof stream, true);
    ck_assert_int_eq(find(points, 4), NONE);
    ck_assert_int_eq(find(points, 8), 5);
    ck_assert_int_eq(find(points, 12), NONE);
    ck_assert_ptr_null(sequence_points_new(stream, sizeof stream - 1, true));
}
END_TEST

UNIT_SUITE(sequence_points)
{
    tcase_add_loop_test(tests, any_order_gives_what_a_scan_gives, 0, 5);
    tcase_add_test(tests, a_debuggers_entry_and_exit_have_no_offset);
}
