/* `--holders CLASS`: narrows a heap snapshot to the objects of one class. */
#pragma once

#include "reports/profile.h"

/*
 * Keeps the samples of the classes called `name`, with or without their namespace. If there are
 * none, `name` is taken as a pattern.
 */
void heap_holders_select(Profile *profile, char *name);
