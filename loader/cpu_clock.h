/* Runs a perf_event program on every CPU's clock. */
#pragma once

#include "loader/programs.h"

/*
 * The clocks belong to the CPUs, not to the threads. So later threads need nothing, one that lives
 * less than a period is still sampled in proportion, and a context switch costs nothing extra.
 */
bool cpu_clock_attach(Programs *programs, const struct bpf_program *program, unsigned frequency,
                      GError **error);
