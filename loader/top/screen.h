/* The live view on a terminal. */
#pragma once

#include "loader/top/navigator.h"

typedef struct Screen Screen;

/* Whether there is a terminal to draw on and to read keys from. */
bool screen_is_possible(void);

/* A descriptor that is readable when the terminal is resized. Call it before any thread is made. */
int screen_watch_size(void);

/* Takes the terminal over until it is freed. Borrows both arguments. */
Screen *screen_new(const LiveData *data, int size_watch, GError **error);
void screen_free(Screen *screen);

/* Shows the newest data. */
void screen_update(Screen *screen);

/* Acts on the keys and resizes that have come. */
Request screen_read(Screen *screen);

/* Puts a line at the bottom, until the next key. */
void screen_say(Screen *screen, const char *message);

/* Whether the user has frozen the figures. */
bool screen_is_paused(const Screen *screen);
