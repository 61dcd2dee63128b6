/*
 * The tree is sent at its finest, by line, with the method, class, namespace and assembly of each
 * frame, and the samples are sent with their times. The viewer sums whatever the user selects.
 */
#include "reports/html/event_data.h"

#include "reports/html/column.h"
#include "reports/terminal_text.h"

#include <string.h>

enum {
    /* An event with more samples has those of one stack, thread and slot of time merged. */
    MOST_UNMERGED_SAMPLES = 2000000,
    TIME_SLOTS = 1000,
    FRAME_GROUPINGS = BY_ASSEMBLY + 1,
};

typedef struct {
    FrameId by[FRAME_GROUPINGS];
} FrameGroups;

/* The tree's nodes and frames, which both sides of a diff share. */
typedef struct {
    Profile *profile;
    GArray *groups; /* FrameGroups by frame; zeros for one that is a group of its own */
} Names;

typedef struct {
    Column time, thread, node, label, idle, value, count, independent, estimates;
} SampleColumns;

/* One recording's part in the event. */
typedef struct {
    const Report *report;
    EventKind event;
    CallTree *tree;
    Tally *labels; /* by string of the recording; the note is the frame that names it */
} Side;

json_t *event_data_text(const char *text)
{
    g_autofree char *safe = terminal_text_safe(text);
    return json_string_nocheck(safe);
}

static CallTreeShape finest_shape(const Report *report, bool diff)
{
    CallTreeShape shape = report_shape(report);
    /* Lines move from one build to the next, so a diff uses them only when asked to. */
    if (shape.by == BY_METHOD && !diff)
        shape.by = BY_LINE;
    shape.without_ids = diff;
    return shape;
}

static FrameId label_frame(Side *side, Profile *names, StringId label)
{
    if (!label)
        return 0;
    TallyRow *row = tally_at(side->labels, (TallyKey){.first = label});
    if (!row->note)
        row->note = grouping_marker(names, profile_string(side->report->profile, label));
    return row->note;
}

/* `place` is a thread, a node, a label, and twice the slot of time plus whether it is idle. */
static void add_row(SampleColumns *columns, uint64_t time, TallyKey place, const Totals *totals)
{
    column_add(&columns->time, time);
    column_add(&columns->thread, place.first);
    column_add(&columns->node, place.second);
    column_add(&columns->label, place.third);
    column_add(&columns->idle, place.fourth % 2);
    column_add(&columns->value, totals->value);
    column_add(&columns->count, totals->count);
    double square = (double)totals->value * totals->value;
    column_add(&columns->independent, square ? MIN(square / totals->variance + 0.5, 0x1p52) : 1);
    column_add(&columns->estimates, totals->estimates);
}

/* With a `resolution`, in nanoseconds, samples that are alike within such a slot become one row. */
static void add_rows(SampleColumns *columns, Side *side, Profile *names, uint64_t resolution)
{
    const Report *report = side->report;
    g_autoptr(Tally) merged = tally_new();
    for (size_t i = 0, count = profile_sample_count(report->profile, side->event); i < count; i++) {
        Sample sample = profile_sample(report->profile, side->event, i);
        uint64_t offset = MIN(sample.time - MIN(sample.time, report->from), report->duration);
        TallyKey place = {sample.thread, call_tree_node(side->tree, &sample),
                          label_frame(side, names, sample.label),
                          (resolution ? offset / resolution * 2 : 0) +
                              !!(sample.flags & SAMPLE_IDLE)};
        Totals alone = {};
        totals_add_sample(resolution ? &tally_at(merged, place)->totals : &alone, &sample);
        if (!resolution)
            add_row(columns, sample.time, place, &alone);
    }
    for (size_t i = 0; i < tally_count(merged); i++) {
        const TallyRow *row = tally_row(merged, i);
        add_row(columns, report->from + row->key.fourth / 2 * resolution, row->key, &row->totals);
    }
}

static json_t *samples_json(Side *side, Profile *names, bool diff, size_t *rows)
{
    const Report *report = side->report;
    bool many = profile_sample_count(report->profile, side->event) > MOST_UNMERGED_SAMPLES;
    uint64_t resolution = diff ? G_MAXUINT64 : many ? report->duration / TIME_SLOTS + 1 : 0;
    SampleColumns columns = {};
    add_rows(&columns, side, names, resolution);
    json_int_t length = columns.time.count;
    *rows += length;
    return json_pack("{sI sI so so so so so so so so so}", "length", length, "resolution",
                     (json_int_t)(diff ? 0 : resolution), "time", column_finish(&columns.time),
                     "thread", column_finish(&columns.thread), "node", column_finish(&columns.node),
                     "label", column_finish(&columns.label), "idle", column_finish(&columns.idle),
                     "value", column_finish(&columns.value), "count", column_finish(&columns.count),
                     "independent", column_finish(&columns.independent), "estimates",
                     column_finish(&columns.estimates));
}

/* Most of a recording's frames belong to other events, or to samples that were filtered out. */
static bool *frames_in_use(const Profile *profile, EventKind event)
{
    bool *frames = g_new0(bool, profile_frame_count(profile) + 1);
    g_autofree bool *stacks = g_new0(bool, profile_stack_count(profile) + 1);
    for (size_t i = 0, count = profile_sample_count(profile, event); i < count; i++)
        stacks[profile_sample(profile, event, i).stack] = true;
    for (StackId stack = profile_stack_count(profile); stack; stack--) {
        stacks[profile_stack_caller(profile, stack)] |= stacks[stack];
        frames[profile_stack_frame(profile, stack)] |= stacks[stack];
    }
    return frames;
}

static void add_groups(Names *names, const Profile *source, EventKind event, Grouping finest)
{
    g_autofree bool *used = frames_in_use(source, event);
    for (FrameId frame = 1; frame <= profile_frame_count(source); frame++) {
        if (!used[frame])
            continue;
        FrameGroups groups;
        for (Grouping by = 0; by <= BY_ASSEMBLY; by++)
            groups.by[by] =
                grouping_frame(by == BY_LINE ? finest : by, names->profile, source, frame);
        g_array_set_size(names->groups, profile_frame_count(names->profile) + 1);
        g_array_index(names->groups, FrameGroups, groups.by[BY_LINE]) = groups;
    }
}

static json_t *add_side(Names *names, const Report *report, EventKind event, bool diff,
                        size_t *rows)
{
    CallTreeShape shape = finest_shape(report, diff);
    g_autoptr(CallTree) tree = call_tree_new(names->profile, report->profile, event, shape);
    g_autoptr(Tally) labels = tally_new();
    if (shape.by == BY_LINE || shape.by == BY_METHOD)
        add_groups(names, report->profile, event, shape.by);
    return samples_json(&(Side){report, event, tree, labels}, names->profile, diff, rows);
}

/* A line's name begins with its method's, which is sent only once. */
static const char *own_name(const Profile *profile, FrameId frame, FrameId method)
{
    const char *name = grouping_frame_name(profile, frame),
               *prefix = grouping_frame_name(profile, method);
    return method == frame ? name : name + MIN(strlen(prefix), strlen(name));
}

static json_t *frames_json(const Names *names)
{
    const Profile *profile = names->profile;
    g_array_set_size(names->groups, profile_frame_count(profile) + 1);
    json_t *texts = json_array(), *groups = json_object();
    Column kinds = {}, by_grouping[FRAME_GROUPINGS] = {};
    for (FrameId frame = 0; frame <= profile_frame_count(profile); frame++) {
        const FrameId *of = g_array_index(names->groups, FrameGroups, frame).by;
        json_array_append_new(texts,
                              event_data_text(own_name(profile, frame, of[BY_METHOD] ?: frame)));
        column_add(&kinds, profile_frame(profile, frame)->kind);
        for (Grouping by = 0; by <= BY_ASSEMBLY; by++)
            column_add(&by_grouping[by], of[by] ?: frame);
    }
    for (Grouping by = 0; by <= BY_ASSEMBLY; by++)
        json_object_set_new(groups, grouping_name(by), column_finish(&by_grouping[by]));
    return json_pack("{so so so}", "names", texts, "kind", column_finish(&kinds), "groups", groups);
}

static json_t *nodes_json(const Profile *profile)
{
    Column parents = {}, frames = {};
    for (StackId node = 0; node <= profile_stack_count(profile); node++) {
        column_add(&parents, profile_stack_caller(profile, node));
        column_add(&frames, profile_stack_frame(profile, node));
    }
    json_int_t length = parents.count;
    return json_pack("{sI so so}", "length", length, "parent", column_finish(&parents), "frame",
                     column_finish(&frames));
}

static json_t *type_json(EventKind event)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_NANOSECONDS] = "nanoseconds"};
    const EventType *type = event_type(event);
    return json_pack("{ss ss ss ss ss? ss? sb sb}", "name", type->name, "title", type->title,
                     "unit", units[type->unit], "valueNoun", type->value_noun, "countNoun",
                     type->count_noun, "labelNoun", type->label_noun, "labelIsLeaf",
                     type->label_is_leaf, "isSnapshot", type->is_snapshot);
}

static json_int_t lost(const Report *report, EventKind event)
{
    size_t count;
    const ProfileLoss *losses = profile_losses(report->profile, &count);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += losses[i].event == event ? losses[i].count : 0;
    return MIN(sum, G_MAXINT64);
}

json_t *event_data(const Report *before, const Report *report, EventKind event, size_t *rows)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GArray) groups = g_array_new(false, true, sizeof(FrameGroups));
    Names names = {profile, groups};
    json_t *data = type_json(event);
    json_object_set_new(data, "lost", json_integer(lost(report, event)));
    json_object_set_new(data, "samples", add_side(&names, report, event, before, rows));
    if (before) {
        json_object_set_new(data, "before", add_side(&names, before, event, true, rows));
        json_object_set_new(data, "scale", json_real(report_diff_scale(before, report, event)));
    }
    json_object_set_new(data, "frames", frames_json(&names));
    json_object_set_new(data, "nodes", nodes_json(profile));
    return data;
}
