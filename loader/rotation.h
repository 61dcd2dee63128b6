/* What becomes of each finished part of a continuous recording. */
#pragma once

#include <glib.h>

/* Marks the files that a later run may delete. No other recording is ever touched. */
#define ROTATION_MARK "rolling."

typedef struct {
    guint64 every; /* nanoseconds; 0 for one recording */
    int keep;      /* finished parts; 0 for all */
    bool pprof;
} Rotation;

/* Converts the part at `path` if that was asked for, and deletes its application's oldest. */
bool rotation_finish_part(const Rotation *rotation, const char *path, GError **error);
