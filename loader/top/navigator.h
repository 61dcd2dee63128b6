/* What the user of the live view has chosen, the table that results, and the keys that change it.
 */
#pragma once

#include "loader/top/live_data.h"
#include "loader/top/ranking.h"

#include <wchar.h>

/* What keys ask of the command, as a bit set. */
typedef enum {
    REQUEST_NONE = 0,
    REQUEST_SAVE = 1 << 0,
    REQUEST_QUIT = 1 << 1,
} Request;

typedef struct {
    const LiveData *data;
    size_t view, sort;
    size_t window;     /* how many intervals are summed */
    GPtrArray *opened; /* names, ending in nullptr */
    GString *filter;
    bool typing, paused, helping;
    char *message; /* until the next key */

    Ranking *ranking;
    GStrv vitals;
    double seconds;
    size_t cursor, page_rows;
    bool cursor_moved; /* it then stays with its row, as the order changes */
} Navigator;

void navigator_init(Navigator *navigator, const LiveData *data);
void navigator_clear(Navigator *navigator);

/* Makes the table anew from the data. */
void navigator_rank(Navigator *navigator);

/* `key` is as from get_wch: a character, or one of curses' KEY_ codes if `is_code`. */
Request navigator_press(Navigator *navigator, wint_t key, bool is_code);
