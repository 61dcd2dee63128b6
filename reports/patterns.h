/* The patterns of the filters: each matches any part of a name, and `*` stands for any text. */
#pragma once

/* `patterns` is nullptr, or ends in nullptr. */
bool patterns_match(char *const *patterns, const char *name);
