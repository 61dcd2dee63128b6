/*
 * Protobuf messages merge when they are concatenated, so each sample and location is written as a
 * Profile of its own, and the whole is never in memory. The ids are those of the tree's `names`.
 */
#include "reports/pprof.h"

#include "reports/error.h"
#include "reports/pprof.pb-c.h"
#include "reports/terminal_text.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

/* The names that Go's profiles use, which pprof's consumers know. Others take the event's. */
static const struct {
    const char *count, *value;
} usual_types[EVENT_KINDS] = {
    [EVENT_CPU] = {"samples", "cpu"},
    [EVENT_ALLOC] = {"alloc_objects", "alloc_space"},
    [EVENT_LOCK] = {"contentions", "delay"},
    [EVENT_HEAP] = {"inuse_objects", "inuse_space"},
};

typedef struct {
    gzFile file;
    GByteArray *packed;
    Profile *names;
    const Report *report;
    EventKind event;
    const char *count_type; /* nullptr if a sample has only its value */
} Writer;

static void emit(Writer *writer, const Pprof__Profile *part)
{
    g_byte_array_set_size(writer->packed, pprof__profile__get_packed_size(part));
    gzwrite(writer->file, writer->packed->data, pprof__profile__pack(part, writer->packed->data));
}

static Pprof__Label label(Writer *writer, const char *key, const char *text)
{
    Pprof__Label made = PPROF__LABEL__INIT;
    made.key = profile_add_string(writer->names, key);
    made.text = profile_add_string(writer->names, text);
    return made;
}

enum {
    THREAD_LABELS = 3
};

/* Numbers go as text, since pprof would take a numeric label for a size. */
static void label_thread(Writer *writer, ThreadId id, Pprof__Label *labels)
{
    const Profile *profile = writer->report->profile;
    const ProfileThread *thread = profile_thread(profile, id);
    g_autofree char *tid = g_strdup_printf("%u", thread->tid);
    g_autofree char *process = grouping_process_name(profile, thread->process);
    labels[0] = label(writer, "thread", thread->name ? profile_string(profile, thread->name) : tid);
    labels[1] = label(writer, "tid", tid);
    labels[2] = label(writer, "process", process);
}

static void write_sample(Writer *writer, const TallyRow *row, Pprof__Label *labels,
                         GArray *locations)
{
    g_array_set_size(locations, 0);
    for (StackId node = row->key.second; node; node = profile_stack_caller(writer->names, node))
        g_array_append_vals(locations, &(uint64_t){profile_stack_frame(writer->names, node)}, 1);
    int64_t values[] = {row->totals.count, row->totals.value};
    if (writer->event == EVENT_CPU) {
        values[0] = row->totals.value;
        values[1] = report_cpu_time(writer->report, row->totals.value);
    }
    Pprof__Label state =
        row->key.third
            ? label(writer, "state", profile_string(writer->report->profile, row->key.third))
            : labels[0];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = locations->len;
    sample.locations = (uint64_t *)locations->data;
    sample.n_values = writer->count_type ? 2 : 1;
    sample.values = writer->count_type ? values : values + 1;
    sample.n_labels = THREAD_LABELS + (row->key.third != 0);
    sample.labels = (Pprof__Label *[]){&labels[0], &labels[1], &labels[2], &state};
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    emit(writer, &part);
}

static void write_samples(Writer *writer)
{
    const Profile *profile = writer->report->profile;
    CallTreeShape shape = report_shape(writer->report);
    shape.keep_lines = true;
    g_autoptr(CallTree) tree = call_tree_new(writer->names, profile, writer->event, shape);
    g_autoptr(Tally) sums = tally_new();
    for (size_t i = 0; i < profile_sample_count(profile, writer->event); i++) {
        Sample sample = profile_sample(profile, writer->event, i);
        TallyKey key = {sample.thread, call_tree_node(tree, &sample),
                        .third = writer->event == EVENT_WALL ? sample.label : 0};
        totals_add_sample(&tally_at(sums, key)->totals, &sample);
    }
    g_autofree Pprof__Label *labels =
        g_new0(Pprof__Label, THREAD_LABELS * (profile_thread_count(profile) + 1UL));
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < tally_count(sums); i++) {
        const TallyRow *row = tally_row(sums, i);
        Pprof__Label *own = &labels[THREAD_LABELS * row->key.first];
        if (!own->key)
            label_thread(writer, row->key.first, own);
        write_sample(writer, row, own, locations);
    }
}

/* Gives the key's id, from 1, and whether it has just been made. */
static uint64_t number(Tally *ids, StringId first, StringId second, size_t *is_new)
{
    TallyRow *row = tally_at(ids, (TallyKey){first, .second = second});
    *is_new = !row->note;
    return row->note = row->note ?: tally_count(ids);
}

static void write_locations(Writer *writer)
{
    g_autoptr(Tally) mappings = tally_new(), functions = tally_new();
    for (FrameId id = 1; id <= profile_frame_count(writer->names); id++) {
        const Frame *frame = profile_frame(writer->names, id);
        Pprof__Profile part = PPROF__PROFILE__INIT;
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = frame->module ? number(mappings, frame->module, 0, &part.n_mappings) : 0;
        mapping.file = frame->module;
        mapping.has_functions = true;
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = number(functions, frame->name, frame->file, &part.n_functions);
        function.name = frame->name;
        function.file = frame->file;
        Pprof__Line line = PPROF__LINE__INIT;
        line.function = function.id;
        line.line = frame->line;
        Pprof__Location location = PPROF__LOCATION__INIT;
        location.id = id;
        location.mapping = mapping.id;
        location.n_lines = part.n_locations = 1;
        location.lines = (Pprof__Line *[]){&line};
        part.mappings = (Pprof__Mapping *[]){&mapping};
        part.functions = (Pprof__Function *[]){&function};
        part.locations = (Pprof__Location *[]){&location};
        emit(writer, &part);
    }
}

static Pprof__ValueType value_type(Writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType made = PPROF__VALUE_TYPE__INIT;
    made.type = profile_add_string(writer->names, type);
    made.unit = profile_add_string(writer->names, unit);
    return made;
}

static void write_header(Writer *writer)
{
    const Report *report = writer->report;
    const EventType *type = event_type(writer->event);
    bool is_cpu = writer->event == EVENT_CPU;
    Pprof__ValueType count = value_type(writer, writer->count_type, unit_name(UNIT_COUNT));
    Pprof__ValueType value = value_type(writer, usual_types[writer->event].value ?: type->name,
                                        unit_name(is_cpu ? UNIT_NANOSECONDS : type->unit));
    Pprof__ValueType *types[] = {&count, &value};
    size_t notice_count;
    const StringId *notices = profile_notices(report->profile, &notice_count);
    g_autofree int64_t *comments = g_new(int64_t, notice_count);
    for (size_t i = 0; i < notice_count; i++)
        comments[i] = profile_import_string(writer->names, report->profile, notices[i]);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample_types = writer->count_type ? 2 : 1;
    part.sample_types = writer->count_type ? types : types + 1;
    part.start_unix_ns = profile_get_info(report->profile)->start_unix_ns + report->from;
    part.duration_ns = report->duration;
    part.period_type = &value;
    part.period = is_cpu ? report_cpu_time(report, 1) : 1;
    part.n_comments = notice_count;
    part.comments = comments;
    emit(writer, &part);
}

/* pprof prints names to a terminal as they are. */
static void write_strings(Writer *writer)
{
    for (StringId id = 0; id <= profile_string_count(writer->names); id++) {
        g_autofree char *text = terminal_text_safe(profile_string(writer->names, id));
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_strings = 1;
        part.strings = &text;
        emit(writer, &part);
    }
}

bool pprof_write(const Report *report, FILE *out, GError **error)
{
    EventKind event = report->options.event;
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_autoptr(Profile) names = profile_new();
    Writer writer = {gzdopen(dup(fileno(out)), "wb1"),
                     packed,
                     names,
                     report,
                     event,
                     usual_types[event].count ?: event_type(event)->count_noun};
    if (writer.file) {
        write_header(&writer);
        write_samples(&writer);
        write_locations(&writer);
        write_strings(&writer);
    }
    int status = Z_OK;
    gzerror(writer.file, &status);
    if (gzclose(writer.file) != Z_OK || status != Z_OK)
        return reports_fail(error, "cannot write the pprof profile: %s", g_strerror(errno));
    return true;
}
