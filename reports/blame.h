/* Says which method is responsible for a sample: its site. Sites are grouped as `--by` asks. */
#pragma once

#include "reports/report.h"

typedef enum {
    BLAME_MANAGED,     /* the innermost managed method, but for Monitor's and `--library`'s */
    BLAME_APPLICATION, /* nor those of corlib and the GAC, where the stack has any other */
    BLAME_RULES,
} BlameRule;

BlameRule blame_rule_for(EventKind event);

typedef struct Blame Blame;

/* Sites are frames of `names`, with the ids that a CallTree on `names` gives them. */
Blame *blame_new(Profile *names, const Report *report, BlameRule rule);
void blame_free(Blame *blame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blame, blame_free)

/* The part of `stack` that ends in the responsible frame, or 0 if it has no managed code. */
StackId blame_stack(const Blame *blame, StackId stack);

/* The group of the stack's last frame. */
FrameId blame_leaf(const Blame *blame, StackId stack);

/* The sample's thread or process, if those are the groups; else its responsible frame or leaf. */
FrameId blame_site(const Blame *blame, const Sample *sample);

/* The responsible frame or leaf of the sample's peer stack, or 0. */
FrameId blame_peer(const Blame *blame, const Sample *sample);

/* Who is responsible for calling the stack's last frame, recursion aside. 0 at the root. */
FrameId blame_caller(const Blame *blame, StackId stack);

/* An event's sums by site; and under each site, as `key.first`, by label and by caller. */
typedef struct {
    Totals totals;
    Tally *sites, *labels, *callers;
} Sites;

Sites blame_sites(const Blame *blame, EventKind event);
void sites_clear(Sites *sites);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sites, sites_clear)
