#include "loader/top/navigator.h"

#include <curses.h>
#include <string.h>
#include <wctype.h>

#define CONTROL(letter) ((letter) & 0x1f)

enum {
    ESCAPE = CONTROL('['),
    DELETE = 0x7f,
    SHORT_WINDOW = 1,
    USUAL_WINDOW = 5,
    LONGEST_FILTER = 200,
};

void navigator_init(Navigator *navigator, const LiveData *data)
{
    *navigator = (Navigator){data, .window = USUAL_WINDOW,
                             .opened = g_ptr_array_new_null_terminated(1, g_free, true),
                             .filter = g_string_new(nullptr)};
    navigator_rank(navigator);
}

void navigator_clear(Navigator *navigator)
{
    g_ptr_array_unref(navigator->opened);
    g_string_free(navigator->filter, true);
    g_free(navigator->message);
    ranking_free(navigator->ranking);
    g_strfreev(navigator->vitals);
}

static const char *name_at(const Ranking *ranking, size_t index)
{
    bool exists = ranking && index < ranking->rows->len;
    return exists ? g_array_index(ranking->rows, RankingRow, index).name : nullptr;
}

static void point_at(Navigator *navigator, const char *name)
{
    size_t count = navigator->ranking->rows->len;
    navigator->cursor = MIN(navigator->cursor, MAX(count, 1) - 1);
    for (size_t i = 0; name && i < count; i++) {
        if (!strcmp(name_at(navigator->ranking, i), name))
            navigator->cursor = i;
    }
}

void navigator_rank(Navigator *navigator)
{
    const LiveData *data = navigator->data;
    IntervalSpan span = live_data_span(data, navigator->window);
    RankingQuery query = {view_at(data->events, navigator->view),
                          data->events,
                          data->frequency,
                          navigator->sort,
                          navigator->filter->len ? navigator->filter->str : nullptr,
                          navigator->opened->len ? (char **)navigator->opened->pdata : nullptr};
    g_autoptr(Ranking) last = navigator->ranking;
    navigator->ranking = ranking_new(span, &query);
    navigator->seconds = interval_span_seconds(span);
    g_strfreev(navigator->vitals);
    navigator->vitals = live_data_vitals(data, span);
    point_at(navigator, navigator->cursor_moved ? name_at(last, navigator->cursor) : nullptr);
}

static void start_at_top(Navigator *navigator)
{
    navigator->cursor = 0;
    navigator->cursor_moved = false;
    navigator_rank(navigator);
}

static void start_afresh(Navigator *navigator)
{
    navigator->sort = 0;
    g_string_truncate(navigator->filter, 0);
    start_at_top(navigator);
}

static size_t view_count(const Navigator *navigator)
{
    size_t count = 1;
    while (view_at(navigator->data->events, count))
        count++;
    return count;
}

static void switch_to(Navigator *navigator, int view)
{
    if ((size_t)view >= view_count(navigator))
        return;
    navigator->view = view;
    g_ptr_array_set_size(navigator->opened, 0);
    start_afresh(navigator);
}

static void switch_by(Navigator *navigator, int step)
{
    size_t count = view_count(navigator);
    switch_to(navigator, (navigator->view + count + step) % count);
}

static void sort_by(Navigator *navigator, int step)
{
    size_t count = navigator->ranking->columns + 1;
    navigator->sort = (navigator->ranking->sort + count + step) % count;
    start_at_top(navigator);
}

static void move_by(Navigator *navigator, int rows)
{
    int64_t last = MAX(navigator->ranking->rows->len, 1) - 1;
    navigator->cursor = CLAMP((int64_t)navigator->cursor + rows, 0, last);
    navigator->cursor_moved = navigator->cursor;
}

static void turn_page(Navigator *navigator, int pages)
{
    move_by(navigator, pages * (int)navigator->page_rows);
}

static void open_row(Navigator *navigator)
{
    const char *name = name_at(navigator->ranking, navigator->cursor);
    bool in_thread =
        view_at(navigator->data->events, navigator->view)->by_thread && navigator->opened->len;
    if (!name || in_thread)
        return;
    g_ptr_array_add(navigator->opened, g_strdup(name));
    start_afresh(navigator);
}

static void go_back(Navigator *navigator)
{
    GPtrArray *opened = navigator->opened;
    bool closes = opened->len && !navigator->filter->len;
    g_autofree char *name = closes ? g_ptr_array_steal_index(opened, opened->len - 1) : nullptr;
    start_afresh(navigator);
    point_at(navigator, name);
    navigator->cursor_moved = navigator->cursor;
}

static void next_window(Navigator *navigator)
{
    navigator->window = navigator->window == USUAL_WINDOW     ? LIVE_INTERVALS
                        : navigator->window == LIVE_INTERVALS ? SHORT_WINDOW
                                                              : USUAL_WINDOW;
    navigator_rank(navigator);
}

static void begin_typing(Navigator *navigator)
{
    navigator->typing = true;
}

static void toggle_pause(Navigator *navigator)
{
    navigator->paused = !navigator->paused;
}

static void show_help(Navigator *navigator)
{
    navigator->helping = true;
}

/* Each has a character, a code or both, and one of the two kinds of action. */
static const struct {
    wint_t character, code;
    void (*act)(Navigator *navigator);
    void (*step)(Navigator *navigator, int by);
    int by;
} keys[] = {
    {'\t', KEY_RIGHT, .step = switch_by, 1},
    {0, KEY_LEFT, .step = switch_by, -1},
    {0, KEY_BTAB, .step = switch_by, -1},
    {'j', KEY_DOWN, .step = move_by, 1},
    {'k', KEY_UP, .step = move_by, -1},
    {0, KEY_NPAGE, .step = turn_page, 1},
    {0, KEY_PPAGE, .step = turn_page, -1},
    {'G', KEY_END, .step = move_by, G_MAXINT},
    {'g', KEY_HOME, .step = move_by, -G_MAXINT},
    {'>', .step = sort_by, 1},
    {'<', .step = sort_by, -1},
    {'\n', KEY_ENTER, .act = open_row},
    {ESCAPE, KEY_BACKSPACE, .act = go_back},
    {DELETE, .act = go_back},
    {'/', .act = begin_typing},
    {'w', .act = next_window},
    {' ', .act = toggle_pause},
    {'?', KEY_F(1), .act = show_help},
    {'h', .act = show_help},
};

static void type(Navigator *navigator, wint_t key, bool is_code)
{
    GString *filter = navigator->filter;
    bool erases = is_code ? key == KEY_BACKSPACE : key == DELETE || key == '\b';
    if (erases && filter->len)
        g_string_truncate(filter, g_utf8_prev_char(filter->str + filter->len) - filter->str);
    else if (!is_code && key == ESCAPE)
        g_string_truncate(filter, 0);
    else if (!is_code && iswprint(key) && filter->len < LONGEST_FILTER)
        g_string_append_unichar(filter, key);
    navigator->typing = is_code ? erases : key != ESCAPE && key != '\n';
    start_at_top(navigator);
}

static void act(Navigator *navigator, wint_t key, bool is_code)
{
    if (!is_code && key >= '1' && key <= '9')
        switch_to(navigator, key - '1');
    for (size_t i = 0; key && i < G_N_ELEMENTS(keys); i++) {
        if (key != (is_code ? keys[i].code : keys[i].character))
            continue;
        if (keys[i].act)
            keys[i].act(navigator);
        else
            keys[i].step(navigator, keys[i].by);
    }
}

Request navigator_press(Navigator *navigator, wint_t key, bool is_code)
{
    wint_t character = is_code ? 0 : key;
    g_clear_pointer(&navigator->message, g_free);
    if (character == CONTROL('C') || character == CONTROL('\\'))
        return REQUEST_QUIT;
    if (navigator->helping)
        navigator->helping = false;
    else if (navigator->typing)
        type(navigator, key, is_code);
    else if (character == 'q' || character == 's')
        return character == 'q' ? REQUEST_QUIT : REQUEST_SAVE;
    else
        act(navigator, key, is_code);
    return REQUEST_NONE;
}
