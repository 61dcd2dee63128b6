#include "tests/unit/suite.h"

#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 120
};

extern const UnitSuite *const __start_unit_suites[], *const __stop_unit_suites[];

int main(void)
{
    SRunner *runner = srunner_create(nullptr);
    for (const UnitSuite *const *entry = __start_unit_suites; entry < __stop_unit_suites; entry++) {
        Suite *suite = suite_create((*entry)->name);
        TCase *tests = tcase_create((*entry)->name);
        tcase_set_timeout(tests, TIMEOUT_SECONDS);
        (*entry)->add_tests(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
