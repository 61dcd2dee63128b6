/* A target's memory, made of bytes that a test lays out. */
#pragma once

#include "symres/memory.h"

/* Memory holding `size` bytes at `base` and nothing else. The caller keeps `bytes` alive. */
Memory *fake_memory_new(uint64_t base, const void *bytes, size_t size);
