/* How a file of unit tests joins the one test program. CK_RUN_SUITE=NAME runs one suite. */
#pragma once

#include <check.h>

typedef struct {
    const char *name;
    void (*add_tests)(TCase *tests);
} UnitSuite;

/* Use as `UNIT_SUITE(maps) { tcase_add_test(tests, ...); }`. */
#define UNIT_SUITE(name)                                                                           \
    static void add_##name##_tests(TCase *tests);                                                  \
    static const UnitSuite name##_suite = {#name, add_##name##_tests};                             \
    static const UnitSuite *const name##_entry __attribute__((used, section("unit_suites"))) =     \
        &name##_suite;                                                                             \
    static void add_##name##_tests(TCase *tests)
