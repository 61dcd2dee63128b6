/* A profile may have millions of samples, so its arrays are printed, not built as JSON values. */
#include "reports/speedscope.h"

#include "reports/json.h"
#include "reports/timeline.h"

#include <inttypes.h>

typedef struct {
    StackId node;
    uint64_t weight;
} Run;

typedef struct {
    FILE *out;
    const Profile *names;
    const char *unit;
    char **indices; /* each frame's, as text */
    size_t profiles;
} Writer;

static void write_frames(Writer *writer)
{
    for (FrameId id = 1; id <= profile_frame_count(writer->names); id++) {
        const Frame *frame = profile_frame(writer->names, id);
        g_autofree char *name = json_quote(profile_string(writer->names, frame->name));
        g_autofree char *module = json_quote(profile_string(writer->names, frame->module));
        fprintf(writer->out, "%s\n{\"name\":%s,\"file\":%s}", id > 1 ? "," : "", name, module);
        writer->indices[id - 1] = g_strdup_printf("%u", id - 1);
    }
}

static void write_profile(Writer *writer, const char *name, const GArray *runs)
{
    g_autofree char *quoted = json_quote(name);
    fprintf(writer->out, "%s\n{\"type\":\"sampled\",\"name\":%s,\"unit\":\"%s\",\"samples\":[",
            writer->profiles++ ? "," : "", quoted, writer->unit);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(FrameId));
    for (size_t i = 0; i < runs->len; i++) {
        call_tree_path(writer->names, g_array_index(runs, Run, i).node, frames);
        fputs(i ? ",\n" : "\n", writer->out);
        for (size_t depth = 0; depth < frames->len; depth++) {
            putc_unlocked(depth ? ',' : '[', writer->out);
            for (const char *digit = writer->indices[g_array_index(frames, FrameId, depth) - 1];
                 *digit; digit++)
                putc_unlocked(*digit, writer->out);
        }
        putc_unlocked(']', writer->out);
    }
    fputs("],\n\"weights\":[", writer->out);
    uint64_t total = 0;
    for (size_t i = 0; i < runs->len; i++) {
        fprintf(writer->out, "%s%" PRIu64, i ? "," : "", g_array_index(runs, Run, i).weight);
        total += g_array_index(runs, Run, i).weight;
    }
    fprintf(writer->out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

static void add_run(GArray *runs, StackId node, uint64_t weight)
{
    if (runs->len && g_array_index(runs, Run, runs->len - 1).node == node)
        g_array_index(runs, Run, runs->len - 1).weight += weight;
    else
        g_array_append_vals(runs, &(Run){node, weight}, 1);
}

static void write_profiles(Writer *writer, const Report *report, const CallTree *tree)
{
    EventKind event = report->options.event;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(Run));
    g_autoptr(GArray) timeline = timeline_new(report->profile, event, false);
    if (!timeline->len || timeline_lane_length(timeline, 0) < timeline->len) {
        const Tally *leaves = call_tree_leaves(tree);
        for (size_t i = 0; i < tally_count(leaves); i++)
            add_run(runs, tally_row(leaves, i)->key.first, tally_row(leaves, i)->totals.value);
        write_profile(writer, "All threads", runs);
    }
    for (size_t first = 0, length; first < timeline->len; first += length) {
        const Moment *lane = &g_array_index(timeline, Moment, first);
        length = timeline_lane_length(timeline, first);
        g_array_set_size(runs, 0);
        for (size_t i = 0; i < length; i++) {
            Sample sample = profile_sample(report->profile, event, lane[i].index);
            add_run(runs, call_tree_node(tree, &sample), sample.value);
        }
        g_autofree char *name = grouping_thread_name(report->profile, lane->lane);
        write_profile(writer, name, runs);
    }
}

bool speedscope_write(const Report *report, FILE *out, [[maybe_unused]] GError **error)
{
    const EventType *type = event_type(report->options.event);
    g_autoptr(Profile) names = profile_new();
    g_autoptr(CallTree) tree =
        call_tree_new(names, report->profile, report->options.event, report_shape(report));
    g_auto(GStrv) indices = g_new0(char *, profile_frame_count(names) + 1);
    Writer writer = {out, names, type->unit == UNIT_COUNT ? "none" : unit_name(type->unit),
                     .indices = indices};
    fprintf(out,
            "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
            "\"exporter\":\"mprof-bpf " MPROF_VERSION "\",\"name\":\"%s\",\"shared\":{\"frames\":[",
            type->title);
    write_frames(&writer);
    fputs("]},\n\"profiles\":[", out);
    write_profiles(&writer, report, tree);
    fputs("]}\n", out);
    return true;
}
