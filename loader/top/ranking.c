#include "loader/top/ranking.h"

#include "reports/patterns.h"
#include "reports/terminal_text.h"

#include <string.h>

enum {
    FIGURE_WIDTH = 10,
    NARROWEST_NAME = 24,
};

typedef struct {
    const RankingQuery *query;
    Profile *names;
    Tally *sums; /* by frame of `names`, and column */
    const Interval *interval;
    uint32_t column;
} Collector;

static void collect(const Collector *at, FrameId frame, const Totals *totals)
{
    /* Rows are opened by name, so one name is one row, whatever its module. */
    const Frame *from = profile_frame(at->interval->names, frame);
    Frame named = {from->kind,
                   .name = profile_import_string(at->names, at->interval->names, from->name)};
    TallyKey key = {profile_add_frame(at->names, &named), .second = at->column};
    totals_add(&tally_at(at->sums, key)->totals, totals);
}

static FrameId root_frame(const Profile *names, StackId node)
{
    while (profile_stack_caller(names, node))
        node = profile_stack_caller(names, node);
    return profile_stack_frame(names, node);
}

static bool is_named(const Profile *names, FrameId frame, const char *name)
{
    return !strcmp(grouping_frame_name(names, frame), name);
}

/*
 * The node that calls `node`, recursion aside. What is allocated, locked or thrown is charged to
 * managed code, so those views pass over the runtime's frames. The last caller is the thread.
 */
static StackId caller_of(const Profile *names, StackId node, bool managed_only)
{
    FrameId callee = profile_stack_frame(names, node);
    while ((node = profile_stack_caller(names, node))) {
        FrameId frame = profile_stack_frame(names, node);
        FrameKind kind = profile_frame(names, frame)->kind;
        if (frame != callee && (!managed_only || kind == FRAME_MANAGED || kind == FRAME_MARKER))
            break;
    }
    return node;
}

/* The caller that a stack gives the opened rows, where it first leads through them; or 0. */
static FrameId caller_of_opened(const Profile *names, StackId leaf, const RankingQuery *query)
{
    bool labelled = event_type(query->view->event)->label_is_leaf;
    for (StackId start = leaf; start; start = labelled ? 0 : profile_stack_caller(names, start)) {
        StackId node = start;
        char *const *name = query->opened;
        for (; *name && node && is_named(names, profile_stack_frame(names, node), *name); name++)
            node = caller_of(names, node, labelled);
        if (!*name)
            return profile_stack_frame(names, node);
    }
    return 0;
}

/* The row that a stack counts for, or 0. */
static FrameId row_of(const Profile *names, StackId leaf, const RankingQuery *query)
{
    FrameId own = profile_stack_frame(names, leaf);
    if (!query->view->by_thread)
        return query->opened ? caller_of_opened(names, leaf, query) : own;
    FrameId thread = root_frame(names, leaf);
    return !query->opened ? thread : is_named(names, thread, query->opened[0]) ? own : 0;
}

static void collect_column(const Collector *at, const ViewColumn *column)
{
    const IntervalEvent *event = &at->interval->events[column->event];
    if (!event->leaves)
        return;
    if (column->figure == FIGURE_TOTAL) {
        for (size_t i = 0; i < tally_count(event->calls); i++) {
            const TallyRow *call = tally_row(event->calls, i);
            if (call->key.second) /* what has no caller is a thread */
                collect(at, call->key.first, &call->totals);
        }
        return;
    }
    for (size_t i = 0; i < tally_count(event->leaves); i++) {
        const TallyRow *leaf = tally_row(event->leaves, i);
        FrameId row = row_of(at->interval->names, leaf->key.first, at->query);
        if (row)
            collect(at, row, &leaf->totals);
    }
}

/* Those of the view that the recorded events can fill, and that make sense for opened rows. */
static size_t choose_columns(const RankingQuery *query, ViewColumn *columns)
{
    size_t count = 0;
    for (size_t i = 0; i < VIEW_COLUMNS && query->view->columns[i].title; i++) {
        ViewColumn column = query->view->columns[i];
        if (query->opened && (column.figure == FIGURE_TOTAL || column.event != query->view->event))
            continue;
        if (query->opened && column.figure == FIGURE_SHARE)
            column.title = "Share";
        if (query->events & 1U << column.event)
            columns[count++] = column;
    }
    return count;
}

typedef struct {
    double seconds, frequency;
    uint64_t whole;
} Scale;

static Cell figure_cell(const ViewColumn *column, const Totals *sum, const Scale *scale)
{
    Unit unit = event_type(column->event)->unit;
    switch (column->figure) {
    case FIGURE_SHARE:
    case FIGURE_TOTAL:
        return cell_percent(nullptr, nullptr, sum->value, scale->whole);
    case FIGURE_CORE:
        return cell_percent(nullptr, nullptr, sum->value, scale->seconds * scale->frequency);
    case FIGURE_RATE:
        return interval_rate(unit, sum->value, scale->seconds);
    case FIGURE_COUNT_RATE:
        return interval_rate(UNIT_COUNT, sum->count, scale->seconds);
    default:
        return cell_amount(nullptr, nullptr, unit, sum->longest);
    }
}

static bool passes_filter(const char *name, const char *filter)
{
    g_autofree char *lower_name = filter ? g_utf8_casefold(name, -1) : nullptr;
    g_autofree char *lower_filter = filter ? g_utf8_casefold(filter, -1) : nullptr;
    return !filter || patterns_match((char *[]){lower_filter, nullptr}, lower_name);
}

static void add_rows(Ranking *ranking, const Collector *at, const ViewColumn *columns,
                     IntervalSpan span)
{
    Scale scales[VIEW_COLUMNS];
    for (size_t i = 0; i < ranking->columns; i++)
        scales[i] = (Scale){interval_span_seconds(span), at->query->frequency,
                            interval_span_totals(span, columns[i].event).value};
    for (FrameId frame = 1; frame <= profile_frame_count(at->names); frame++) {
        RankingRow row = {grouping_frame_name(at->names, frame),
                          .kind = profile_frame(at->names, frame)->kind};
        if (!passes_filter(row.name, at->query->filter))
            continue;
        for (uint32_t i = 0; i < ranking->columns; i++) {
            const Totals *sum = &tally_find(at->sums, (TallyKey){frame, .second = i})->totals;
            row.cells[i] = figure_cell(&columns[i], sum, &scales[i]);
            row.cells[i].estimated = sum->estimates && columns[i].figure != FIGURE_LONGEST;
        }
        g_array_append_val(ranking->rows, row);
    }
}

static double size_of(const Cell *cell)
{
    return cell->kind == CELL_PERCENT || cell->kind == CELL_RATIO ? cell->real
                                                                  : (double)cell->number;
}

/* Later columns break ties, and then the name, so that equal rows keep their places. */
static int compare_rows(const void *left, const void *right, void *data)
{
    const Ranking *ranking = data;
    const RankingRow *a = left, *b = right;
    for (size_t i = ranking->sort; i < ranking->columns; i++) {
        if (size_of(&a->cells[i]) != size_of(&b->cells[i]))
            return size_of(&a->cells[i]) < size_of(&b->cells[i]) ? 1 : -1;
    }
    return strcmp(a->name, b->name);
}

Ranking *ranking_new(IntervalSpan span, const RankingQuery *query)
{
    ViewColumn columns[VIEW_COLUMNS];
    const View *view = query->view;
    Ranking *ranking = g_new(Ranking, 1);
    *ranking = (Ranking){
        .name_title = !query->opened    ? view->name_title
                      : view->by_thread ? "Method"
                                        : "Caller",
        .columns = choose_columns(query, columns),
        .rows = g_array_new(false, false, sizeof(RankingRow)),
        .names = profile_new(),
    };
    ranking->sort = MIN(query->sort, ranking->columns);
    g_autoptr(Tally) sums = tally_new();
    Collector at = {query, ranking->names, .sums = sums};
    for (; at.column < ranking->columns; at.column++) {
        ranking->titles[at.column] = columns[at.column].title;
        for (size_t i = 0; i < span.count; i++) {
            at.interval = span.intervals[i];
            collect_column(&at, &columns[at.column]);
        }
    }
    add_rows(ranking, &at, columns, span);
    g_array_sort_with_data(ranking->rows, compare_rows, ranking);
    return ranking;
}

void ranking_free(Ranking *ranking)
{
    g_array_unref(ranking->rows);
    profile_free(ranking->names);
    g_free(ranking);
}

char *ranking_line(const Ranking *ranking, const RankingRow *row, size_t width)
{
    GString *line = g_string_new(nullptr);
    /* Where room is short, columns make way for the name, but not the one that is sorted by. */
    size_t fitting = MAX((width - MIN(width, NARROWEST_NAME)) / (FIGURE_WIDTH + 1), 1);
    size_t sorted = ranking->sort < ranking->columns ? ranking->sort : 0;
    size_t first = sorted < fitting ? 0 : sorted + 1 - fitting;
    for (size_t i = first; i < ranking->columns && i - first < fitting; i++) {
        g_autofree char *text =
            row ? cell_format(&row->cells[i])
                : g_strconcat(i == ranking->sort ? "*" : "", ranking->titles[i], nullptr);
        g_string_append_printf(line, "%*s ", FIGURE_WIDTH, text);
    }
    g_string_append(line, !row && ranking->sort == ranking->columns ? "*" : " ");
    if (line->len < width) {
        g_autofree char *name =
            terminal_text_fit(row ? row->name : ranking->name_title, width - line->len);
        return g_string_free(g_string_append(line, name), false);
    }
    return g_string_free(g_string_truncate(line, width), false);
}
