/* Dominators in nearly linear time, whatever the graph's shape. */
#pragma once

#include "symres/mono/heap/digraph.h"

/* Sets the immediate dominator of every node but node 0. */
void lengauer_tarjan(const Digraph *graph, uint32_t *dominators);
