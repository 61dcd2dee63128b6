/* Finds targets by the name of their application. */
#pragma once

#include "loader/session.h"

/*
 * Attaches to each process that has loaded Mono, is not being recorded yet, and whose application
 * has a name that matches `pattern` as a whole. `*` and `?` in it are wildcards.
 */
void name_watch_scan(Session *session, const char *pattern);
