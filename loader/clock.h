/* The clock that BPF stamps records with. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

/* CLOCK_MONOTONIC as it is outside any time namespace. */
uint64_t clock_now(void);

/* How long it is until then, or 0. */
struct timespec clock_left(uint64_t until);
