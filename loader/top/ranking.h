/* The rows of one view: summed over some intervals, filtered and sorted. */
#pragma once

#include "loader/top/interval.h"
#include "loader/top/view.h"

typedef struct {
    const View *view;
    uint32_t events;    /* bit set of those recorded */
    unsigned frequency; /* of CPU samples */
    size_t sort;        /* a column; one past the last is the name */
    const char *filter; /* a pattern, whatever the case; or nullptr */
    /*
     * The rows that have been opened, or nullptr. The table then lists the callers of the last, on
     * stacks that lead through them all; or, for a thread, its methods.
     */
    char *const *opened;
} RankingQuery;

typedef struct {
    const char *name;
    FrameKind kind;
    Cell cells[VIEW_COLUMNS];
} RankingRow;

typedef struct {
    const char *titles[VIEW_COLUMNS], *name_title;
    size_t columns, sort;
    GArray *rows; /* RankingRow */
    Profile *names;
} Ranking;

Ranking *ranking_new(IntervalSpan span, const RankingQuery *query);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

/* A row, or for nullptr the headings, as a line of at most `width` columns, safe for a terminal. */
char *ranking_line(const Ranking *ranking, const RankingRow *row, size_t width);
