/* Runs a perf_event program on every CPU: on its clock, or on another event. */
#pragma once

#include "loader/programs.h"

#include <linux/perf_event.h>

/* `what` is for the message. It stays attached as long as `programs` lives. */
bool cpu_event_attach(Programs *programs, const struct bpf_program *program,
                      struct perf_event_attr event, const char *what, GError **error);

/*
 * The clocks belong to the CPUs, not to the threads. So later threads need nothing, one that lives
 * less than a period is still sampled in proportion, and a context switch costs nothing extra.
 */
bool cpu_clock_attach(Programs *programs, const struct bpf_program *program, unsigned frequency,
                      GError **error);
