#include "loader/top/plain.h"

#include "loader/top/ranking.h"
#include "reports/terminal_text.h"

static void append_ranking(const Ranking *ranking, const char *title, size_t rows, GString *text)
{
    g_autofree char *headings = ranking_line(ranking, nullptr, SIZE_MAX);
    g_string_append_printf(text, "\n%s:\n%s\n", title, headings);
    for (size_t i = 0; i < MIN(rows, ranking->rows->len); i++) {
        g_autofree char *line =
            ranking_line(ranking, &g_array_index(ranking->rows, RankingRow, i), SIZE_MAX);
        g_string_append_printf(text, "%s\n", line);
    }
}

GString *plain_text(const LiveData *data, size_t intervals, size_t rows)
{
    GString *text = g_string_new(nullptr);
    IntervalSpan span = live_data_span(data, intervals);
    g_autofree char *title = live_data_title(data);
    g_autofree char *safe_title = terminal_text_safe(title);
    g_auto(GStrv) vitals = live_data_vitals(data, span);
    g_autofree char *line = g_strjoinv(", ", vitals);
    g_string_append_printf(text, "== %s\n%s\n", safe_title, line);
    RankingQuery query = {.events = data->events, .frequency = data->frequency};
    for (size_t i = 0; (query.view = view_at(data->events, i)); i++) {
        g_autoptr(Ranking) ranking = ranking_new(span, &query);
        if (ranking->rows->len)
            append_ranking(ranking, query.view->title, rows, text);
    }
    return g_string_append_c(text, '\n');
}
