#include "reports/folded.h"

#include "reports/terminal_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    NANOSECONDS_PER_WEIGHT = 1000
};

/* The last line's frames, kept because the next one mostly begins with them. */
typedef struct {
    const Profile *names;
    char **spellings; /* by frame */
    GString *text;
    StackId *nodes; /* by depth */
    size_t *ends;
    uint32_t *depths; /* by node */
    size_t depth;
} Line;

/* Rounds a run of weights so that their sum stays right. */
typedef struct {
    double scale, owed;
} Rounding;

static char *spell(const Profile *names, const Frame *frame)
{
    static const char *const suffixes[FRAME_MARKER + 1] = {
        [FRAME_MANAGED] = "_[j]", [FRAME_WRAPPER] = "_[j]", [FRAME_KERNEL] = "_[k]"};
    g_autofree char *name = terminal_text_safe(profile_string(names, frame->name));
    char *text = g_strconcat(g_strdelimit(name, ";", ','), suffixes[frame->kind], nullptr);
    /* Readers would take a number after the last space for a weight. */
    char *space = strrchr(text, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return text;
}

static Line line_new(const Profile *names)
{
    Line line = {names, g_new0(char *, profile_frame_count(names) + 1), g_string_new(nullptr),
                 .depths = g_new0(uint32_t, profile_stack_count(names) + 1)};
    size_t deepest = 0;
    for (StackId node = 1; node <= profile_stack_count(names); node++) {
        line.depths[node] = line.depths[profile_stack_caller(names, node)] + 1;
        deepest = MAX(deepest, line.depths[node]);
    }
    line.nodes = g_new0(StackId, deepest + 1);
    line.ends = g_new0(size_t, deepest + 1);
    return line;
}

static void line_clear(Line *line)
{
    for (FrameId frame = 0; frame <= profile_frame_count(line->names); frame++)
        g_free(line->spellings[frame]);
    g_free(line->spellings);
    g_string_free(line->text, true);
    g_free(line->nodes);
    g_free(line->ends);
    g_free(line->depths);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

static void write_stack(Line *line, StackId node, FILE *out)
{
    size_t depth = line->depths[node], shared = depth;
    for (; shared > line->depth || line->nodes[shared] != node; shared--) {
        line->nodes[shared] = node;
        node = profile_stack_caller(line->names, node);
    }
    g_string_truncate(line->text, line->ends[shared]);
    for (size_t i = shared + 1; i <= depth; i++) {
        FrameId frame = profile_stack_frame(line->names, line->nodes[i]);
        if (!line->spellings[frame])
            line->spellings[frame] = spell(line->names, profile_frame(line->names, frame));
        if (i > 1)
            g_string_append_c(line->text, ';');
        line->ends[i] = g_string_append(line->text, line->spellings[frame])->len;
    }
    line->depth = depth;
    fwrite(line->text->str, 1, line->text->len, out);
}

static Rounding rounding_for(EventKind event, double scale)
{
    bool is_time = event_type(event)->unit == UNIT_NANOSECONDS;
    return (Rounding){is_time ? scale / NANOSECONDS_PER_WEIGHT : scale, 0.5};
}

static uint64_t round_weight(Rounding *rounding, uint64_t value)
{
    if (rounding->scale == 1)
        return value;
    rounding->owed += value * rounding->scale;
    uint64_t weight = MIN(rounding->owed, 0x1p63);
    rounding->owed -= weight;
    return weight;
}

bool folded_write(const Report *report, FILE *out, [[maybe_unused]] GError **error)
{
    EventKind event = report->options.event;
    g_autoptr(Profile) names = profile_new();
    g_autoptr(CallTree) tree = call_tree_new(names, report->profile, event, report_shape(report));
    const Tally *leaves = call_tree_leaves(tree);
    g_auto(Line) line = line_new(names);
    Rounding rounding = rounding_for(event, 1);
    for (size_t i = 0; i < tally_count(leaves); i++) {
        uint64_t weight = round_weight(&rounding, tally_row(leaves, i)->totals.value);
        if (!weight)
            continue;
        write_stack(&line, tally_row(leaves, i)->key.first, out);
        fprintf(out, " %" PRIu64 "\n", weight);
    }
    return true;
}

bool folded_write_diff(const Report *before, const Report *after, FILE *out,
                       [[maybe_unused]] GError **error)
{
    EventKind event = after->options.event;
    CallTreeShape shape = report_shape(after);

    g_autoptr(Profile) names = profile_new();
    g_autoptr(CallTree) old_tree = call_tree_new(names, before->profile, event, shape);
    g_autoptr(CallTree) new_tree = call_tree_new(names, after->profile, event, shape);
    g_auto(Line) line = line_new(names);
    Rounding old_rounding = rounding_for(event, report_diff_scale(before, after, event));
    Rounding new_rounding = rounding_for(event, 1);
    for (StackId node = 1; node <= profile_stack_count(names); node++) {
        TallyKey key = {.first = node};
        uint64_t old_weight =
            round_weight(&old_rounding, tally_find(call_tree_leaves(old_tree), key)->totals.value);
        uint64_t new_weight =
            round_weight(&new_rounding, tally_find(call_tree_leaves(new_tree), key)->totals.value);
        if (!old_weight && !new_weight)
            continue;
        write_stack(&line, node, out);
        fprintf(out, " %" PRIu64 " %" PRIu64 "\n", old_weight, new_weight);
    }
    return true;
}
