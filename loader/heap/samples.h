/* Turns a heap's graph into EVENT_HEAP samples. */
#pragma once

#include "reports/profile.h"
#include "symres/mono/heap/graph.h"

void heap_samples_add(Profile *profile, ThreadId thread, const HeapGraph *graph);
