/* Turns the weights of one window's samples into the bytes of its whole period. */
#pragma once

#include "symres/mono/alloc/sample.h"

void alloc_window_scale(AllocWindow window, AllocSample *samples, size_t count);
