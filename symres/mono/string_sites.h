/* The places in a stripped runtime where a uprobe sees strings being made. */
#pragma once

#include "symres/mono/binary.h"
#include "symres/mono/probe_sites.h"

typedef struct {
    ProbeSite allocated; /* argument: the string, with its length but no characters yet */
    ProbeSite literal;   /* the next string that this thread allocates is a literal */
} StringSites;

bool string_sites_find(const MonoBinary *binary, StringSites *sites, GError **error);

/* Whether strings bypass those sites, unless the managed allocator is turned off. */
bool string_sites_are_bypassed(const MonoBinary *binary);
