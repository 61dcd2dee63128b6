/* Recognises the function that allocates Mono's strings. */
#pragma once

#include "symres/mono/probe_sites.h"

/*
 * Whether `code` stores a string's length and then tests the flag that says if allocations are
 * profiled, which it reaches through one of `flag_addresses` (uint64_t). If so, `site` is the jump
 * after that test, with the string as its argument.
 */
bool x86_read_string_allocator(const GArray *code, const GArray *flag_addresses, ProbeSite *site);
