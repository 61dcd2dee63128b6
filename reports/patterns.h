/* The patterns of the filters: each matches any part of a name, and `*` stands for any text. */
#pragma once

#include <stdbool.h>

/* `patterns` is NULL, or ends in NULL. */
bool patterns_match(char *const *patterns, const char *name);
