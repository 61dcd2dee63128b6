#include "reports/patterns.h"

#include <string.h>

static bool matches(const char *pattern, const char *name)
{
    for (;; pattern++) {
        size_t length = strcspn(pattern, "*");
        name = memmem(name, strlen(name), pattern, length);
        pattern += length;
        if (!name || !*pattern)
            return name;
        name += length;
    }
}

bool patterns_match(char *const *patterns, const char *name)
{
    for (; patterns && *patterns; patterns++) {
        if (matches(*patterns, name))
            return true;
    }
    return false;
}
