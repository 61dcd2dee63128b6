#define NCURSES_WIDECHAR 1
#include "loader/top/screen.h"

#include "loader/error.h"
#include "reports/terminal_text.h"

#include <curses.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 50,
    FORM_FEED = '\f', /* Ctrl-L */
    /* A paste, or a key held down, must not keep us from the samples. */
    KEYS_AT_ONCE = 64,
    GAP = 2,
};

struct Screen {
    SCREEN *terminal;
    int size_watch;
    Navigator navigator;
    size_t first_row;
};

/* As in the HTML report. A kind's colour pair is its number plus one. */
static const short kind_colours[] = {
    [FRAME_MANAGED] = COLOR_GREEN, [FRAME_WRAPPER] = COLOR_CYAN, [FRAME_TRAMPOLINE] = COLOR_MAGENTA,
    [FRAME_NATIVE] = COLOR_YELLOW, [FRAME_KERNEL] = COLOR_RED,   [FRAME_MARKER] = -1};

static const char *const help[] = {
    "1-9, Tab, Left, Right   switch view",
    "Up, Down, PgUp, PgDn    choose a row",
    "Enter                   show the row's callers, or a thread's methods",
    "Esc, Backspace          clear the filter, or go back",
    "<  >                    sort by another column",
    "/                       filter by name; * stands for any text",
    "w                       average over 1, 5 or 60 seconds",
    "Space                   freeze the figures, or let them go on",
    "s                       save the last minute as a recording",
    "q                       quit",
    "",
    "~ marks an estimate. Press any key to go back.",
};

bool screen_is_possible(void)
{
    const char *type = g_getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && !g_str_equal(type, "dumb");
}

int screen_watch_size(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Writes as much as fits on the line from `column`, and gives the column after it. */
static int put(int line, int column, attr_t look, const char *text)
{
    if (line < 0 || line >= LINES || column >= COLS)
        return column;
    const char *charset;
    g_get_charset(&charset);
    g_autofree char *fitted = terminal_text_fit(text, COLS - column);
    g_autofree char *local =
        g_convert_with_fallback(fitted, -1, charset, "UTF-8", "?", nullptr, nullptr, nullptr);
    attrset(look);
    mvaddstr(line, column, local ?: "?");
    attrset(A_NORMAL);
    return column + terminal_text_width(fitted);
}

static void put_bar(int line, attr_t look, const char *text)
{
    mvhline(line, 0, ' ' | look, COLS);
    put(line, 0, look, text);
}

/* Each of these two starts at `line`, and gives the line after its last. */
static int draw_vitals(const Navigator *navigator, int line)
{
    g_autofree char *title = live_data_title(navigator->data);
    g_autofree char *window = g_strdup_printf("over %.0f s", navigator->seconds);
    int column = put(line, 0, A_BOLD, title);
    column = put(line, column + GAP, A_NORMAL, navigator->seconds ? window : "sampling...");
    if (navigator->paused)
        put(line, column + GAP, A_REVERSE, " FROZEN ");
    line++;
    column = 0;
    for (char **phrase = navigator->vitals; *phrase; phrase++) {
        if (column && column + (int)terminal_text_width(*phrase) > COLS) {
            line++;
            column = 0;
        }
        column = put(line, column, A_NORMAL, *phrase) + GAP + 1;
    }
    return line + 1;
}

static int draw_place(const Navigator *navigator, int line)
{
    const View *view;
    int column = 0;
    for (size_t i = 0; (view = view_at(navigator->data->events, i)); i++) {
        g_autofree char *tab = g_strdup_printf(" %zu %s ", i + 1, view->title);
        column = put(line, column, i == navigator->view ? A_REVERSE | A_BOLD : A_NORMAL, tab);
    }
    line++;
    const GPtrArray *opened = navigator->opened;
    size_t hidden = opened->len - MIN(opened->len, (size_t)MAX(LINES / 4, 1));
    for (size_t i = hidden; i < opened->len; i++, line++) {
        const char *lead = !i ? "In " : i == hidden ? "... from " : "  from ";
        put(line, put(line, 0, A_NORMAL, lead), A_BOLD, opened->pdata[i]);
    }
    return line;
}

static void draw_table(Screen *screen, int line)
{
    Navigator *navigator = &screen->navigator;
    const Ranking *ranking = navigator->ranking;
    g_autofree char *headings = ranking_line(ranking, nullptr, COLS);
    put_bar(line++, A_BOLD | A_UNDERLINE, headings);
    size_t room = navigator->page_rows = MAX(LINES - 1 - line, 1);
    size_t cursor = navigator->cursor, first = MIN(screen->first_row, cursor);
    screen->first_row = first = cursor < first + room ? first : cursor + 1 - room;
    for (size_t i = first; i < MIN(first + room, ranking->rows->len); i++, line++) {
        const RankingRow *row = &g_array_index(ranking->rows, RankingRow, i);
        g_autofree char *text = ranking_line(ranking, row, COLS);
        put_bar(line, i == cursor ? A_REVERSE : COLOR_PAIR(row->kind + 1), text);
    }
    if (!ranking->rows->len && navigator->seconds)
        put(line, GAP, A_DIM, navigator->filter->len ? "Nothing matches." : "None in this time.");
}

static void draw_help(const Navigator *navigator, int line)
{
    for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
        put(++line, GAP, A_NORMAL, help[i]);
    line++;
    for (size_t i = 0; i < navigator->data->notices->len; i++)
        put(++line, GAP, A_BOLD, navigator->data->notices->pdata[i]);
}

static void draw_bottom(const Navigator *navigator)
{
    const char *keys = navigator->data->notices->len
                           ? "? keys and NOTICES  Enter callers  / filter  < > sort  s save  q quit"
                           : "? keys  Enter callers  / filter  < > sort  s save  q quit";
    g_autofree char *filter = g_strdup_printf("Filter: %s%s", navigator->filter->str,
                                              navigator->typing ? "_" : "  (Esc clears it)");
    bool filtering = navigator->typing || navigator->filter->len;
    put_bar(LINES - 1, A_REVERSE, navigator->message ?: filtering ? filter : keys);
}

static void draw(Screen *screen)
{
    const Navigator *navigator = &screen->navigator;
    erase();
    int line = draw_place(navigator, draw_vitals(navigator, 0));
    if (navigator->helping)
        draw_help(navigator, line);
    else
        draw_table(screen, line);
    draw_bottom(navigator);
    refresh();
}

Screen *screen_new(const LiveData *data, int size_watch, GError **error)
{
    SCREEN *terminal = newterm(nullptr, stdout, stdin);
    if (!terminal) {
        (void)loader_fail(error,
                          "this machine does not know the terminal type '%s'; set TERM=xterm",
                          g_getenv("TERM"));
        return nullptr;
    }
    /* Raw, because Ctrl-Z would stop us with the probes in place and nobody to read them. */
    raw();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY_MS);
    if (start_color() == OK && use_default_colors() == OK) {
        for (size_t kind = 0; kind < G_N_ELEMENTS(kind_colours); kind++)
            init_pair(kind + 1, kind_colours[kind], -1);
    }
    Screen *screen = g_new(Screen, 1);
    *screen = (Screen){terminal, .size_watch = size_watch};
    navigator_init(&screen->navigator, data);
    draw(screen);
    return screen;
}

void screen_free(Screen *screen)
{
    endwin();
    delscreen(screen->terminal);
    navigator_clear(&screen->navigator);
    g_free(screen);
}

void screen_update(Screen *screen)
{
    navigator_rank(&screen->navigator);
    draw(screen);
}

static void follow_size(const Screen *screen)
{
    struct signalfd_siginfo signal;
    struct winsize size;
    if (read(screen->size_watch, &signal, sizeof signal) == sizeof signal &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        resizeterm(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
}

static bool has_hung_up(void)
{
    return g_poll(&(GPollFD){.fd = STDIN_FILENO, .events = G_IO_HUP}, 1, 0) > 0;
}

Request screen_read(Screen *screen)
{
    follow_size(screen);
    Request request = has_hung_up() ? REQUEST_QUIT : REQUEST_NONE;
    wint_t key;
    for (int read = 0, kind; read < KEYS_AT_ONCE && (kind = get_wch(&key)) != ERR; read++) {
        bool is_code = kind == KEY_CODE_YES;
        if (key == (is_code ? KEY_RESIZE : FORM_FEED)) {
            clearok(curscr, true);
            continue;
        }
        request |= navigator_press(&screen->navigator, key, is_code);
    }
    draw(screen);
    return request;
}

void screen_say(Screen *screen, const char *message)
{
    g_free(screen->navigator.message);
    screen->navigator.message = g_strdup(message);
    draw(screen);
}

bool screen_is_paused(const Screen *screen)
{
    return screen->navigator.paused;
}
