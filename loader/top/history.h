/*
 * The last minute or so of a session, kept compressed in memory so that it can be saved after the
 * fact. It is a chain of short recordings, of which the oldest are dropped.
 */
#pragma once

#include "loader/session.h"

typedef struct History History;

History *history_new(void);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Takes the samples of a session that was just flushed. Now and then it renews the session. */
bool history_add(History *history, Session *session, GError **error);

/* The same, but it always renews, so that everything up to now can be saved. */
bool history_add_last(History *history, Session *session, GError **error);

/* Writes a new APP-DATE-TIME.mprof in the current folder, and says so in the text it gives. */
char *history_save(const History *history, const char *application, GError **error);
