/* A runtime with the layout of Debian's, for memory that a test lays out. */
#pragma once

#include "symres/mono/runtime.h"

/* Its `domains` variable lies at `address`, and `domain_capacity` close by. */
MonoRuntime *fake_runtime_new(uint64_t address);
