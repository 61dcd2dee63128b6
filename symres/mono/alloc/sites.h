/* Finds where a runtime's allocator can be probed, and where it counts bytes. */
#pragma once

#include "symres/mono/alloc/allocator.h"

/* The slow paths, which a thread takes about once in 4 KB; or, in a Boehm whose slow paths are not
 * recognised, the sites of ALLOC_ROLE_EACH and any for large objects. */
AllocSites *alloc_sites_find(const MonoBinary *binary, ProbeSites *events, GError **error);

/* The sites of ALLOC_ROLE_EACH alone. */
AllocSites *alloc_sites_find_each(const MonoBinary *binary, ProbeSites *events, GError **error);

bool alloc_sites_see_each(const AllocSites *sites);

void alloc_sites_free(AllocSites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocSites, alloc_sites_free)
