/*
 * The Profile that is being filled in. To keep memory flat it is replaced now and then by an empty
 * one, of the next generation. So an id must not be kept without its generation.
 */
#pragma once

#include "reports/profile.h"

typedef struct {
    Profile *profile;
    Profile *previous;   /* the generation before, or nullptr */
    unsigned generation; /* from 1 */
    uint64_t start;      /* by clock_now */
} Journal;

/* A time by clock_now as the Profile counts it. */
static inline uint64_t journal_time(const Journal *journal, uint64_t time)
{
    return time > journal->start ? time - journal->start : 0;
}

static inline StringId journal_string(Journal *journal, const char *text)
{
    return profile_add_string(journal->profile, text);
}

/* The stack in which `caller` leads to a marker such as "[caller not sampled]". */
StackId journal_marker(Journal *journal, StackId caller, const char *text);

void journal_notice(Journal *journal, const char *format, ...) G_GNUC_PRINTF(2, 3);
