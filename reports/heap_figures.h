/* The figures that a heap snapshot records beside its EVENT_HEAP samples. */
#pragma once

/* Groups. Each figure is in bytes, and its name is fit to show. */
#define HEAP_FIGURES_MEMORY "heap.memory"     /* resident memory, by what it is for */
#define HEAP_FIGURES_CAPACITY "heap.capacity" /* by the collector's space */
#define HEAP_FIGURES_LIVE "heap.live"         /* by the same names */

/* A group, and the names in it. */
#define HEAP_FIGURES "heap"
#define HEAP_FIGURE_PAUSE "pause_ns"
#define HEAP_FIGURE_SWAPPED "swapped_bytes"

/* A sample's `detail`, when other roots than its own reach the objects too. */
#define HEAP_DETAIL_SHARED "shared"
