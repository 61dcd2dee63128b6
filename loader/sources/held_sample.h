/* A Sample that is completed later, when the journal may have gone on to another Profile. */
#pragma once

#include "loader/process.h"

typedef struct {
    Sample sample;
    uint64_t time; /* by clock_now */
    unsigned generation;
} HeldSample;

/* Starts one as process_sample does. */
HeldSample held_sample_new(Process *process, const struct record_header *header);

/* The sample, with ids of the current Profile. Call it at least at every flush. */
Sample *held_sample_get(HeldSample *held, Process *process);
