/*
 * One event's samples as the tree that a flame graph draws: frames grouped, the thread below and
 * the label on top. The nodes are the stacks of a second Profile, `names`, so trees that share
 * one, as those of a diff do, give the same path the same id.
 */
#pragma once

#include "reports/grouping.h"
#include "reports/tally.h"

typedef struct {
    Grouping by;
    bool threads;     /* the thread is the root frame */
    bool labels;      /* the label is the leaf, for events whose type says so */
    bool without_ids; /* threads and processes go by name alone, so that two runs match */
    bool without_idle;
    bool keep_lines; /* by method, frames keep their file and line, and so differ by them */
} CallTreeShape;

typedef struct CallTree CallTree;

/* Borrows both profiles, and adds frames and stacks to `names`. */
CallTree *call_tree_new(Profile *names, const Profile *source, EventKind event,
                        CallTreeShape shape);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

const Totals *call_tree_totals(const CallTree *tree);

/* What ends at each node: `key.first` is a stack of `names`, never 0. */
const Tally *call_tree_leaves(const CallTree *tree);

/* The node at which one of the event's samples ends. */
StackId call_tree_node(const CallTree *tree, const Sample *sample);

/*
 * Sums by frame of `names` (`key.first`); all but `self` have only a value and its variance.
 * Recursion counts once. `calls` is what passed through a frame when `key.second` had called it, or
 * 0 at the root.
 */
typedef struct {
    Tally *self, *total, *calls;
} CallTreeSums;

CallTreeSums call_tree_sums(const CallTree *tree);
void call_tree_sums_clear(CallTreeSums *sums);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CallTreeSums, call_tree_sums_clear)

/* Fills `frames`, an array of FrameId, with a stack from its root. */
void call_tree_path(const Profile *profile, StackId stack, GArray *frames);
