#include "loader/top/plain.h"

#include "loader/top/ranking.h"
#include "reports/terminal_text.h"

static void print_ranking(const Ranking *ranking, const char *title, size_t rows, FILE *out)
{
    g_autofree char *headings = ranking_line(ranking, NULL, SIZE_MAX);
    fprintf(out, "\n%s:\n%s\n", title, headings);
    for (size_t i = 0; i < MIN(rows, ranking->rows->len); i++) {
        g_autofree char *line =
            ranking_line(ranking, &g_array_index(ranking->rows, RankingRow, i), SIZE_MAX);
        fprintf(out, "%s\n", line);
    }
}

void plain_print(const LiveData *data, size_t intervals, size_t rows, FILE *out)
{
    IntervalSpan span = live_data_span(data, intervals);
    g_autofree char *title = live_data_title(data);
    g_autofree char *safe_title = terminal_text_safe(title);
    g_auto(GStrv) vitals = live_data_vitals(data, span);
    g_autofree char *line = g_strjoinv(", ", vitals);
    fprintf(out, "== %s\n%s\n", safe_title, line);
    RankingQuery query = {.events = data->events, .frequency = data->frequency};
    for (size_t i = 0; (query.view = view_at(data->events, i)); i++) {
        g_autoptr(Ranking) ranking = ranking_new(span, &query);
        if (ranking->rows->len)
            print_ranking(ranking, query.view->title, rows, out);
    }
    fputc('\n', out);
}
