#include "reports/call_tree.h"

#include <string.h>

enum {
    BATCH_SIZE = 32
};

typedef struct {
    StackId root, node;
} Placed;

struct CallTree {
    Profile *names;
    const Profile *source;
    CallTreeShape shape;
    Totals totals;
    Tally *places; /* by thread, stack and label; the note is the node */
    Tally *leaves;
};

/* What has been worked out so far, by the source's ids. */
typedef struct {
    FrameId *frames;
    Placed *stacks;
    StackId *roots;
    GArray *pending;
} Memo;

static bool by_owner(const CallTree *tree)
{
    return grouping_is_by_owner(tree->shape.by);
}

static TallyKey place_of(const CallTree *tree, const Sample *sample)
{
    return (TallyKey){
        .first = tree->shape.threads || by_owner(tree) ? sample->thread : 0,
        .second = by_owner(tree) ? 0 : sample->stack,
        .third = tree->shape.labels ? sample->label : 0,
    };
}

static StackId push_marker(CallTree *tree, StackId caller, const char *text)
{
    return profile_add_stack(tree->names, caller, grouping_marker(tree->names, text));
}

static StackId root_of(CallTree *tree, Memo *memo, ThreadId thread)
{
    if (!memo->roots[thread] && (tree->shape.threads || by_owner(tree))) {
        FrameId owner = grouping_owner(tree->shape.by, tree->names, tree->source, thread,
                                       tree->shape.without_ids);
        memo->roots[thread] = profile_add_stack(tree->names, 0, owner);
    }
    return memo->roots[thread];
}

static StackId push_frame(CallTree *tree, Memo *memo, StackId caller, FrameId frame)
{
    Grouping by = tree->shape.by;
    if (!memo->frames[frame])
        memo->frames[frame] = by == BY_METHOD && tree->shape.keep_lines
                                  ? profile_import_frame(tree->names, tree->source, frame)
                                  : grouping_frame(by, tree->names, tree->source, frame);
    bool within_group = by != BY_METHOD && by != BY_LINE &&
                        profile_stack_frame(tree->names, caller) == memo->frames[frame];
    return within_group ? caller : profile_add_stack(tree->names, caller, memo->frames[frame]);
}

static StackId graft(CallTree *tree, Memo *memo, StackId root, StackId stack)
{
    for (; stack && (!memo->stacks[stack].node || memo->stacks[stack].root != root);
         stack = profile_stack_caller(tree->source, stack))
        g_array_append_val(memo->pending, stack);
    StackId node = stack ? memo->stacks[stack].node : root;
    for (size_t i = memo->pending->len; i--;) {
        stack = g_array_index(memo->pending, StackId, i);
        node = push_frame(tree, memo, node, profile_stack_frame(tree->source, stack));
        memo->stacks[stack] = (Placed){root, node};
    }
    g_array_set_size(memo->pending, 0);
    return node;
}

static int by_thread_then_stack(const void *left, const void *right)
{
    const TallyKey *a = &(*(TallyRow **)left)->key, *b = &(*(TallyRow **)right)->key;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : (a->second > b->second) - (a->second < b->second);
}

static void place_all(CallTree *tree)
{
    const Profile *source = tree->source;
    g_autofree FrameId *frames = g_new0(FrameId, profile_frame_count(source) + 1);
    g_autofree Placed *stacks = g_new0(Placed, profile_stack_count(source) + 1);
    g_autofree StackId *roots = g_new0(StackId, profile_thread_count(source) + 1);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(StackId));
    Memo memo = {frames, stacks, roots, pending};
    /* One thread at a time, so that the memo's one entry for each stack is enough. */
    g_autoptr(GPtrArray) places = g_ptr_array_sized_new(tally_count(tree->places));
    for (size_t i = 0; i < tally_count(tree->places); i++)
        g_ptr_array_add(places, tally_row(tree->places, i));
    g_ptr_array_sort(places, by_thread_then_stack);
    for (size_t i = 0; i < places->len; i++) {
        TallyRow *place = places->pdata[i];
        TallyKey key = place->key;
        StackId node = graft(tree, &memo, root_of(tree, &memo, key.first), key.second);
        if (key.third)
            node = push_marker(tree, node, profile_string(source, key.third));
        else if (!key.second && !by_owner(tree))
            node = push_marker(tree, node, "[unknown]");
        place->note = node;
        totals_add(&tally_at(tree->leaves, (TallyKey){.first = node})->totals, &place->totals);
        totals_add(&tree->totals, &place->totals);
    }
}

/*
 * Samples come in no useful order, and a look-up among many stacks is mostly a wait for memory. So
 * each stack remembers its latest row, and the rows of a batch are fetched all at once.
 */
static void add_batch(CallTree *tree, uint32_t *latest, const Sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const TallyRow *row = tally_row(tree->places, latest[samples[i].stack]);
        __builtin_prefetch(row);
        __builtin_prefetch(&row->note);
    }
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        if (tree->shape.without_idle && sample->flags & SAMPLE_IDLE)
            continue;
        TallyKey key = place_of(tree, sample);
        TallyRow *row = tally_row(tree->places, latest[sample->stack]);
        if (!tally_count(tree->places) || memcmp(&row->key, &key, sizeof key) != 0) {
            row = tally_at(tree->places, key);
            latest[sample->stack] = row - tally_row(tree->places, 0);
        }
        totals_add_sample(&row->totals, sample);
    }
}

static void add_samples(CallTree *tree, EventKind event)
{
    g_autofree uint32_t *latest = g_new0(uint32_t, profile_stack_count(tree->source) + 1);
    Sample batch[BATCH_SIZE];
    for (size_t done = 0, count = profile_sample_count(tree->source, event); done < count;) {
        size_t size = 0;
        for (; size < BATCH_SIZE && done < count; size++) {
            batch[size] = profile_sample(tree->source, event, done++);
            __builtin_prefetch(&latest[batch[size].stack]);
        }
        add_batch(tree, latest, batch, size);
    }
}

CallTree *call_tree_new(Profile *names, const Profile *source, EventKind event, CallTreeShape shape)
{
    shape.labels &= event_type(event)->label_is_leaf;
    CallTree *tree = g_new(CallTree, 1);
    *tree = (CallTree){names, source, shape, .places = tally_new(), .leaves = tally_new()};
    add_samples(tree, event);
    place_all(tree);
    return tree;
}

void call_tree_free(CallTree *tree)
{
    tally_free(tree->places);
    tally_free(tree->leaves);
    g_free(tree);
}

const Totals *call_tree_totals(const CallTree *tree)
{
    return &tree->totals;
}

const Tally *call_tree_leaves(const CallTree *tree)
{
    return tree->leaves;
}

StackId call_tree_node(const CallTree *tree, const Sample *sample)
{
    return tally_find(tree->places, place_of(tree, sample))->note;
}

typedef struct {
    uint64_t total;
    double variance;
    StackId child, sibling;
} Branch;

/* Visits each node once, and adds it only where its frame is not already further down the stack. */
static void add_outermost(const Profile *names, const Branch *branches, CallTreeSums *sums)
{
    g_autofree uint32_t *open = g_new0(uint32_t, profile_frame_count(names) + 1);
    for (StackId node = branches[0].child; node;) {
        FrameId frame = profile_stack_frame(names, node);
        if (!open[frame]++) {
            FrameId caller = profile_stack_frame(names, profile_stack_caller(names, node));
            Totals through = {branches[node].total, .variance = branches[node].variance};
            totals_add(&tally_at(sums->total, (TallyKey){.first = frame})->totals, &through);
            totals_add(&tally_at(sums->calls, (TallyKey){frame, .second = caller})->totals,
                       &through);
        }
        StackId next = branches[node].child;
        for (; !next && node; node = profile_stack_caller(names, node)) {
            open[profile_stack_frame(names, node)]--;
            next = branches[node].sibling;
        }
        node = next;
    }
}

CallTreeSums call_tree_sums(const CallTree *tree)
{
    const Profile *names = tree->names;
    CallTreeSums sums = {tally_new(), tally_new(), tally_new()};
    g_autofree Branch *branches = g_new0(Branch, profile_stack_count(names) + 1);
    for (size_t i = 0; i < tally_count(tree->leaves); i++) {
        const TallyRow *leaf = tally_row(tree->leaves, i);
        FrameId frame = profile_stack_frame(names, leaf->key.first);
        branches[leaf->key.first].total = leaf->totals.value;
        branches[leaf->key.first].variance = leaf->totals.variance;
        totals_add(&tally_at(sums.self, (TallyKey){.first = frame})->totals, &leaf->totals);
    }
    for (StackId node = profile_stack_count(names); node; node--) {
        if (!branches[node].total)
            continue;
        Branch *caller = &branches[profile_stack_caller(names, node)];
        caller->total += branches[node].total;
        caller->variance += branches[node].variance;
        branches[node].sibling = caller->child;
        caller->child = node;
    }
    add_outermost(names, branches, &sums);
    return sums;
}

void call_tree_sums_clear(CallTreeSums *sums)
{
    g_clear_pointer(&sums->self, tally_free);
    g_clear_pointer(&sums->total, tally_free);
    g_clear_pointer(&sums->calls, tally_free);
}

void call_tree_path(const Profile *profile, StackId stack, GArray *frames)
{
    size_t depth = 0;
    for (StackId node = stack; node; node = profile_stack_caller(profile, node))
        depth++;
    g_array_set_size(frames, depth);
    for (; stack; stack = profile_stack_caller(profile, stack))
        g_array_index(frames, FrameId, --depth) = profile_stack_frame(profile, stack);
}
