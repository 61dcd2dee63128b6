/* The live view as lines of text, for a pipe or a file. */
#pragma once

#include "loader/top/live_data.h"

/* Every view that has rows, over the newest `intervals`, each with up to `rows` rows. */
GString *plain_text(const LiveData *data, size_t intervals, size_t rows);
