#include "symres/mono/trampoline.h"
#include "symres/x86/mono_stubs.h"
#include "tests/unit/suite.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

enum {
    ADDRESS = 0x40001000
};

/* The far forms are those of builds that do not keep their code below 2 GB. */
static const struct {
    const uint8_t *bytes;
    size_t size;
    StubKind kind;
    uint64_t target, argument;
} stubs[] = {
    {BYTES("\xe8\xfb\xef\xff\xff\x04\x07\0\0\0"), STUB_SPECIFIC, 0x40000000, 7},
    {BYTES("\x49\xbb\x10\0\0\0\0\x7f\0\0\x41\xff\xd3\x08\x20\0\0\0\0\x55\0\0"), STUB_SPECIFIC,
     0x7f0000000010, 0x550000000020},
    {BYTES("\x48\x83\xc7\x10\xb8\0\0\0\x41\xff\xe0"), STUB_UNBOX, 0x41000000, 0},
    {BYTES("\x41\xba\x30\0\0\0\xeb\xf0"), STUB_RGCTX, ADDRESS - 8, 0x30},
    {BYTES("\xff\x25\0\0\0\0\x40\0\0\0\0\x7f\0\0"), STUB_THUNK, 0x7f0000000040, 0},
};

START_TEST(a_stub_matches_only_when_whole)
{
    Stub stub;
    ck_assert(stub_match(stubs[_i].bytes, stubs[_i].size, ADDRESS, &stub));
    ck_assert_int_eq(stub.kind, stubs[_i].kind);
    ck_assert_uint_eq(stub.size, stubs[_i].size);
    ck_assert_uint_eq(stub.target, stubs[_i].target);
    ck_assert_uint_eq(stub.argument, stubs[_i].argument);
    for (size_t size = 0; size < stubs[_i].size; size++) {
        g_autofree uint8_t *cut = g_memdup2(stubs[_i].bytes, size);
        ck_assert(!stub_match(cut, size, ADDRESS, &stub));
    }
}
END_TEST

START_TEST(the_last_method_of_a_thunk_shows_only_as_a_slot)
{
    g_autoptr(GArray) methods = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(uint64_t));
    ck_assert(stub_match_imt(BYTES("\x49\x81\xfa\x11\0\0\0\x75\x09\x41\xbb\x22\0\0\0\x41\xff\x23"
                                   "\x41\xbb\x33\0\0\0\x41\xff\x23"),
                             methods, slots));
    ck_assert(methods->len == 1 && g_array_index(methods, uint64_t, 0) == 0x11);
    ck_assert(slots->len == 1 && g_array_index(slots, uint64_t, 0) == 0x33);
    ck_assert(!stub_match_imt(BYTES("\x49\x81\xfa\x11\0\0\0\xc3"), methods, slots));
}
END_TEST

START_TEST(a_name_of_monos_becomes_a_kind_and_a_detail)
{
    static const char *const cases[][2] = {
        {"generic_trampoline_aot_plt", "[trampoline generic] aot_plt"},
        {"rgctx_fetch_trampoline_mrgctx_3", "[trampoline rgctx] fetch method slot 3"},
        {"rethrow_exception", "[trampoline exception] rethrow_exception"},
        {"something_new", "[trampoline other] something_new"},
        {"", "[trampoline other]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = trampoline_spell_named(cases[i][0]);
        ck_assert_str_eq(name, cases[i][1]);
    }
}
END_TEST

UNIT_SUITE(mono_stubs)
{
    tcase_add_loop_test(tests, a_stub_matches_only_when_whole, 0, G_N_ELEMENTS(stubs));
    tcase_add_test(tests, the_last_method_of_a_thunk_shows_only_as_a_slot);
    tcase_add_test(tests, a_name_of_monos_becomes_a_kind_and_a_detail);
}
