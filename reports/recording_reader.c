/* Checks each row of a recording, gives its ids their meaning in the profile, and adds it there. */
#include "reports/recording.h"

#include "reports/chunk_reader.h"
#include "reports/error.h"
#include "reports/intern_table.h"
#include "reports/row_layout.h"

/*
 * What a file may expand to, in bytes of memory. Real recordings stay below 100 times their size,
 * but for deep recursion, which the fixed part allows for.
 */
enum {
    EXPANSION_ALLOWED = 256 << 20,
    EXPANSION_FACTOR = 1000,
    ROW_OVERHEAD = 24, /* its id, and its share of a hash table */
};

typedef struct {
    uint32_t key[3];
    uint32_t id;
} Known;

typedef struct {
    Profile *profile;
    InternTable *processes, *threads; /* Known: the latest with that pid or tid */
    uint32_t frequency;               /* to which CPU samples are scaled, or 0 */
    int64_t end_unix_ns;              /* of the recordings read so far */

    /* The rest is about the current file. */
    GArray *ids[REFERENCE_KINDS]; /* the profile's id for each of the file's */
    GArray *depths;               /* of each of the file's stacks */
    ProfileInfo info;
    EventKind event;
    uint64_t offset, latest, cost, remainder;
} Reader;

typedef bool AddRow(Reader *reader, const void *row);

static uint32_t *id_at(const Reader *reader, Reference kind, uint32_t id)
{
    return &g_array_index(reader->ids[kind], uint32_t, id);
}

static bool define(Reader *reader, Reference kind, uint32_t id)
{
    g_array_append_val(reader->ids[kind], id);
    return true;
}

static bool add_frame(Reader *reader, const void *row)
{
    return ((Frame *)row)->kind <= FRAME_MARKER &&
           define(reader, REFERS_TO_FRAME, profile_add_frame(reader->profile, row));
}

static bool add_stack(Reader *reader, const void *row)
{
    const StackRow *stack = row;
    uint32_t id = reader->depths->len;
    if (stack->caller_distance >= id)
        return false;
    uint32_t caller = stack->caller_distance ? id - stack->caller_distance : 0;
    uint16_t depth = g_array_index(reader->depths, uint16_t, caller) + 1;
    g_array_append_val(reader->depths, depth);
    return depth <= PROFILE_DEEPEST_STACK &&
           define(reader, REFERS_TO_STACK,
                  profile_add_stack(reader->profile, *id_at(reader, REFERS_TO_STACK, caller),
                                    stack->frame));
}

/* A row of processes or threads has the next id, or replaces an earlier row. nullptr if neither. */
static uint32_t *claim_id(Reader *reader, Reference kind, uint32_t id)
{
    if (id == reader->ids[kind]->len)
        define(reader, kind, 0);
    return id && id < reader->ids[kind]->len ? id_at(reader, kind, id) : nullptr;
}

static Known *known(InternTable *table, uint32_t first, uint32_t second, uint32_t third)
{
    return intern_table_row(table,
                            intern_table_add(table, &(Known){.key = {first, second, third}}));
}

static bool add_process(Reader *reader, const void *row)
{
    ProfileProcess process = ((ProcessRow *)row)->process;
    uint32_t *id = claim_id(reader, REFERS_TO_PROCESS, ((ProcessRow *)row)->id);
    if (!id)
        return false;
    process.host = reader->info.host;
    Known *same = known(reader->processes, process.host, process.pid, process.name);
    *id = same->id = profile_set_process(reader->profile, *id ? *id : same->id, &process);
    return true;
}

static bool add_thread(Reader *reader, const void *row)
{
    ProfileThread thread = ((ThreadRow *)row)->thread;
    uint32_t *id = claim_id(reader, REFERS_TO_THREAD, ((ThreadRow *)row)->id);
    if (!id)
        return false;
    Known *same = known(reader->threads, thread.process, thread.tid, 0);
    const ProfileThread *earlier = profile_thread(reader->profile, *id ? *id : same->id);
    bool began_earlier = !thread.start;
    thread.start += reader->offset;
    thread.end += thread.end ? reader->offset : 0;
    if (!*id && (thread.start == earlier->start || (began_earlier && !earlier->end)))
        *id = same->id;
    if (*id && began_earlier)
        thread.start = earlier->start;
    *id = same->id = profile_set_thread(reader->profile, *id, &thread);
    return true;
}

static bool add_module(Reader *reader, const void *row)
{
    profile_add_module(reader->profile, row);
    return true;
}

static bool add_loss(Reader *reader, const void *row)
{
    const ProfileLoss *loss = row;
    if (loss->event < EVENT_KINDS)
        profile_add_loss(reader->profile, loss->event,
                         profile_string(reader->profile, loss->reason), loss->count);
    return true;
}

static bool add_figure(Reader *reader, const void *row)
{
    const ProfileFigure *figure = row;
    profile_add_figure(reader->profile, profile_string(reader->profile, figure->group),
                       profile_string(reader->profile, figure->name), figure->value);
    return true;
}

static bool add_notice(Reader *reader, const void *row)
{
    profile_add_notice(reader->profile, profile_string(reader->profile, *(StringId *)row));
    return true;
}

static bool add_sample(Reader *reader, const void *row)
{
    Sample sample = *(Sample *)row;
    uint32_t frequency = reader->info.frequency;
    reader->latest = MAX(reader->latest, sample.time);
    sample.time += reader->offset;
    if (reader->event == EVENT_CPU && frequency && frequency < reader->frequency) {
        /* Carrying the fraction on keeps weights whole, and the total right. */
        uint64_t scaled = sample.value * reader->frequency + reader->remainder;
        sample.value = scaled / frequency;
        reader->remainder = scaled % frequency;
    }
    profile_add_sample(reader->profile, reader->event, &sample);
    return true;
}

static bool read_column(const Reader *reader, const Mprof__Column *column, const RowField *field,
                        char *rows, size_t row_size, size_t count)
{
    if (!column->n_values)
        return true;
    if (column->n_values != 1 && column->n_values != count)
        return false;
    const GArray *ids = field->reference ? reader->ids[field->reference] : nullptr;
    uint64_t value = 0, step = column->n_values != 1;
    for (size_t i = 0; i < count; i++) {
        value = (column->delta ? value : 0) + column->values[i * step];
        if (ids && value >= ids->len)
            return false;
        row_set(rows + i * row_size, field, ids ? g_array_index(ids, uint32_t, value) : value);
    }
    return true;
}

static bool within_budget(const Reader *reader, const ChunkReader *chunks)
{
    return reader->cost + chunk_reader_unpacked_bytes(chunks) <=
           EXPANSION_ALLOWED + EXPANSION_FACTOR * chunk_reader_file_bytes(chunks);
}

static bool read_table(Reader *reader, const Mprof__Table *table, const RowLayout *layout,
                       AddRow *add)
{
    if (!table)
        return true;
    if (table->rows > RECORDING_MOST_ROWS)
        return false;
    reader->cost += table->rows * (layout->size + ROW_OVERHEAD);
    g_autofree char *rows = g_malloc0_n(table->rows, layout->size);
    for (size_t i = 0; i < MIN(table->n_columns, layout->count); i++) {
        if (!read_column(reader, table->columns[i], &layout->fields[i], rows, layout->size,
                         table->rows))
            return false;
    }
    for (size_t i = 0; i < table->rows; i++) {
        if (!add(reader, rows + i * layout->size))
            return false;
    }
    return true;
}

static void read_info(Reader *reader, const Mprof__Info *info)
{
    reader->info = (ProfileInfo){
        .host = profile_add_string(reader->profile, info->host),
        .kernel = profile_add_string(reader->profile, info->kernel),
        .profiler_version = profile_add_string(reader->profile, info->profiler_version),
        .start_unix_ns = MAX(info->start_unix_ns, 0),
        .duration = info->duration_ns,
        .frequency = info->frequency,
        .events = info->events & ((1U << EVENT_KINDS) - 1),
        .profiler_cpu_ns = info->profiler_cpu_ns,
        .profiler_bpf_ns = info->profiler_bpf_ns,
        .profiler_memory_bytes = info->profiler_memory_bytes,
    };
    for (size_t i = 0; i < MIN(info->n_taken, EVENT_KINDS); i++)
        reader->info.taken[i] = info->taken[i];
}

static void forget_ids(Reader *reader)
{
    for (Reference kind = 0; kind < REFERENCE_KINDS; kind++)
        g_array_set_size(reader->ids[kind], 1);
    g_array_set_size(reader->depths, 1);
}

static bool read_chunk(Reader *reader, const ChunkReader *chunks, const Mprof__Chunk *chunk)
{
    if (chunk->restart)
        forget_ids(reader);
    if (chunk->info)
        read_info(reader, chunk->info);
    for (size_t i = 0; i < chunk->n_strings; i++)
        define(reader, REFERS_TO_STRING, profile_add_string(reader->profile, chunk->strings[i]));
    bool good = read_table(reader, chunk->frames, &frame_layout, add_frame) &&
                read_table(reader, chunk->stacks, &stack_layout, add_stack) &&
                read_table(reader, chunk->processes, &process_layout, add_process) &&
                read_table(reader, chunk->threads, &thread_layout, add_thread) &&
                read_table(reader, chunk->modules, &module_layout, add_module) &&
                read_table(reader, chunk->losses, &loss_layout, add_loss) &&
                read_table(reader, chunk->figures, &figure_layout, add_figure) &&
                read_table(reader, chunk->notices, &notice_layout, add_notice);
    for (size_t i = 0; good && i < chunk->n_samples && within_budget(reader, chunks); i++) {
        reader->event = chunk->samples[i]->event;
        if (reader->event < EVENT_KINDS)
            good = read_table(reader, chunk->samples[i]->table, &sample_layout, add_sample);
    }
    return good;
}

/* Where the file's time 0 falls: at the end of what is read, less the time that they overlap. */
static uint64_t place_on_clock(const Reader *reader, int64_t start_unix_ns)
{
    uint64_t duration = profile_info(reader->profile)->duration;
    uint64_t overlap =
        reader->end_unix_ns > start_unix_ns ? reader->end_unix_ns - start_unix_ns : 0;
    return duration - MIN(duration, overlap);
}

static void merge_info(Reader *reader)
{
    ProfileInfo *all = profile_info(reader->profile);
    const ProfileInfo *one = &reader->info;
    if (!all->start_unix_ns) {
        all->host = one->host;
        all->kernel = one->kernel;
        all->profiler_version = one->profiler_version;
        all->start_unix_ns = one->start_unix_ns;
    }
    all->duration = MAX(all->duration, reader->offset + one->duration);
    all->frequency = MAX(all->frequency, one->frequency);
    all->events |= one->events;
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        all->taken[event] += one->taken[event];
    all->profiler_cpu_ns += one->profiler_cpu_ns;
    all->profiler_bpf_ns += one->profiler_bpf_ns;
    all->profiler_memory_bytes = MAX(all->profiler_memory_bytes, one->profiler_memory_bytes);
    int64_t end = MIN(one->start_unix_ns + one->duration, G_MAXINT64);
    reader->end_unix_ns = MAX(reader->end_unix_ns, end);
}

static void note_early_end(Reader *reader, const char *path, const char *damage)
{
    reader->info.duration = MAX(reader->info.duration, reader->latest);
    g_autofree char *cause = damage ? g_strdup_printf("damaged (%s)", damage) : nullptr;
    g_autofree char *notice =
        g_strdup_printf("%s is %s: this report covers its first %.1f s", path,
                        cause ? cause : "cut short", reader->info.duration / 1e9);
    profile_add_notice(reader->profile, notice);
}

static bool read_file(Reader *reader, const char *path, int64_t start_unix_ns, GError **error)
{
    g_autoptr(ChunkReader) chunks = chunk_reader_open(path, error);
    if (!chunks)
        return false;
    forget_ids(reader);
    reader->info = (ProfileInfo){};
    reader->latest = reader->cost = reader->remainder = 0;
    reader->offset = place_on_clock(reader, start_unix_ns);
    bool whole = false;
    for (const Mprof__Chunk *chunk; !whole && (chunk = chunk_reader_next(chunks));) {
        if (!read_chunk(reader, chunks, chunk))
            return reports_fail(error, "%s is not a valid recording: a table contradicts itself",
                                path);
        if (!within_budget(reader, chunks))
            return reports_fail(error,
                                "%s is not a valid recording: it expands to over %d times its size",
                                path, EXPANSION_FACTOR);
        whole = chunk->last;
    }
    if (!whole)
        note_early_end(reader, path, chunk_reader_damage(chunks));
    merge_info(reader);
    return true;
}

typedef struct {
    const char *path;
    int64_t start_unix_ns;
    uint32_t frequency;
} Input;

static bool peek(Input *input, GError **error)
{
    g_autoptr(ChunkReader) chunks = chunk_reader_open(input->path, error);
    const Mprof__Chunk *chunk = chunks ? chunk_reader_next(chunks) : nullptr;
    if (chunk && chunk->info) {
        input->start_unix_ns = MAX(chunk->info->start_unix_ns, 0);
        input->frequency = chunk->info->frequency;
    }
    return chunks;
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((Input *)left)->start_unix_ns, b = ((Input *)right)->start_unix_ns;
    return (a > b) - (a < b);
}

static bool read_files(Reader *reader, char *const *paths, GError **error)
{
    size_t count = g_strv_length((char **)paths);
    g_autofree Input *inputs = g_new0(Input, count);
    for (size_t i = 0; i < count; i++) {
        inputs[i].path = paths[i];
        /* A lone file is opened only once, so that it may be a pipe. */
        if (count > 1 && !peek(&inputs[i], error))
            return false;
        reader->frequency = MAX(reader->frequency, inputs[i].frequency);
    }
    qsort(inputs, count, sizeof *inputs, by_start);
    for (size_t i = 0; i < count; i++) {
        if (!read_file(reader, inputs[i].path, inputs[i].start_unix_ns, error))
            return false;
        if (inputs[i].frequency && inputs[i].frequency < reader->frequency) {
            g_autofree char *notice =
                g_strdup_printf("CPU samples taken at %u Hz are scaled to %u Hz",
                                inputs[i].frequency, reader->frequency);
            profile_add_notice(reader->profile, notice);
        }
    }
    return true;
}

bool recording_read_merged(Profile *profile, char *const *paths, GError **error)
{
    g_autoptr(InternTable) processes = intern_table_new(offsetof(Known, id), sizeof(Known));
    g_autoptr(InternTable) threads = intern_table_new(offsetof(Known, id), sizeof(Known));
    g_autoptr(GArray) depths = g_array_new(false, true, sizeof(uint16_t));
    Reader reader = {profile, processes, threads, .depths = depths};
    for (Reference kind = 0; kind < REFERENCE_KINDS; kind++)
        reader.ids[kind] = g_array_new(false, true, sizeof(uint32_t));
    bool done = read_files(&reader, paths, error);
    for (Reference kind = 0; kind < REFERENCE_KINDS; kind++)
        g_array_unref(reader.ids[kind]);
    return done;
}

bool recording_read(Profile *profile, const char *path, GError **error)
{
    return recording_read_merged(profile, (char *[]){(char *)path, nullptr}, error);
}
