/* Which object, if any, a word of a stack keeps alive: it may point anywhere inside one. */
#pragma once

#include "symres/mono/heap/copy.h"
#include "symres/mono/heap/roots.h"
#include "symres/mono/heap/types.h"

/*
 * Replaces the value of each conservative root with the start of its object, or with 0. It reads
 * the objects' headers, so it comes before marking.
 */
void conservative_roots_resolve(HeapRoots *roots, const HeapCopy *copy, HeapTypes *types);
