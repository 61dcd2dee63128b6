/* A profile made ready to show, and the choices of the user who asked. Every format takes one. */
#pragma once

#include "reports/call_tree.h"

#include <stdio.h>

/*
 * All zeros shows everything. The lists end in nullptr. A pattern matches any part of a name, and
 * `*` in it stands for any text.
 */
typedef struct {
    bool one_event;
    EventKind event;
    Grouping by;
    bool threads;              /* the thread is the root frame */
    char **thread, **process;  /* patterns or ids */
    char **include, **exclude; /* patterns, for frames and labels */
    uint64_t from, to;         /* `to` is 0 for the end */
    char **libraries; /* patterns for more assemblies or methods that are not the user's own */
    char *holders;    /* of which class the heap report lists the holders */
    bool absolute;    /* a diff compares totals, not rates */
    bool without_ids; /* as in CallTreeShape */
    int rows;         /* of each table, or 0 for a number that suits the report */
    int width;        /* of text in columns, or 0 for no limit */
} ReportOptions;

typedef struct {
    Profile *profile;
    ReportOptions options;
    uint32_t events;                /* bit set of those to show */
    uint64_t from, duration;        /* the time that is shown */
    uint64_t reported[EVENT_KINDS]; /* observations, before any filter */
    bool filtered;
} Report;

/*
 * Borrows `profile` and changes it: samples that the filters refuse are dropped, and stacks of
 * allocations, locks and throws are cut back to the method responsible. Fails if the one event
 * asked for was not recorded.
 */
bool report_prepare(Report *report, Profile *profile, const ReportOptions *options, GError **error);

bool report_shows(const Report *report, EventKind event);

/* For a format that holds one event: that asked for, or cpu, or the only one recorded. */
bool report_choose_event(Report *report, GError **error);

/* The shape that the options ask for, with labels. */
CallTreeShape report_shape(const Report *report);

/* What to multiply a figure of `before` by, to compare it with one of `after`. */
double report_diff_scale(const Report *before, const Report *after, EventKind event);

/* What that many CPU samples stand for, in nanoseconds. */
uint64_t report_cpu_time(const Report *report, uint64_t samples);
