#include "reports/recording.h"

#include "reports/error.h"
#include "reports/recording_format.h"
#include "reports/row_layout.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum {
    /* A chunk's room, in rows. At ten bytes a cell it stays under RECORDING_LARGEST_CHUNK. */
    CHUNK_ROOM = 1 << 14,
    STRING_BYTES_PER_ROW = 32,
    COMPRESSION_LEVEL = 3,
};

/* How much of the profile is in the file. */
typedef struct {
    size_t strings, frames, stacks, modules, losses, figures, notices;
    size_t processes, threads, samples[EVENT_KINDS]; /* within this flush */
} Progress;

struct RecordingWriter {
    int fd;
    char *name;
    ZSTD_CCtx *zstd;
    bool started, restart;
    Progress done;
    GArray *processes, *threads; /* ProcessRow and ThreadRow, as last written */
};

typedef struct {
    const Profile *profile;
    GPtrArray *blocks; /* the memory of the message */
    size_t room;
} Draft;

RecordingWriter *recording_writer_new(int fd, const char *name)
{
    RecordingWriter *writer = g_new0(RecordingWriter, 1);
    writer->fd = fd;
    writer->name = g_strdup(name);
    writer->zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, true);
    writer->processes = g_array_new(false, true, sizeof(ProcessRow));
    writer->threads = g_array_new(false, true, sizeof(ThreadRow));
    return writer;
}

void recording_writer_free(RecordingWriter *writer)
{
    if (!writer)
        return;
    g_free(writer->name);
    ZSTD_freeCCtx(writer->zstd);
    g_array_unref(writer->processes);
    g_array_unref(writer->threads);
    g_free(writer);
}

void recording_writer_restart(RecordingWriter *writer)
{
    writer->restart = true;
    writer->done = (Progress){};
    g_array_set_size(writer->processes, 0);
    g_array_set_size(writer->threads, 0);
}

static void *allocate(Draft *draft, size_t count, size_t size)
{
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(draft->blocks, block);
    return block;
}

static Mprof__Column *draft_column(Draft *draft, const RowLayout *layout, const RowField *field,
                                   const char *rows, size_t count)
{
    Mprof__Column *column = allocate(draft, 1, sizeof *column);
    mprof__column__init(column);
    column->delta = field->rises;
    column->values = allocate(draft, count, sizeof *column->values);
    uint64_t previous = 0;
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = row_get(rows + i * layout->size, field);
        column->values[i] = value - previous;
        previous = field->rises ? value : 0;
        varies |= column->values[i] != column->values[0];
    }
    column->n_values = varies ? count : column->values[0] != 0;
    return column;
}

static size_t rows_that_fit(const Draft *draft, size_t total, size_t done)
{
    return MIN(total - done, draft->room);
}

/* `rows` begins with the first that is not yet written. nullptr if there is no such row, or no
 * room.
 */
static Mprof__Table *draft_table(Draft *draft, const RowLayout *layout, const void *rows,
                                 size_t count, size_t *done)
{
    if (!count)
        return nullptr;
    Mprof__Table *table = allocate(draft, 1, sizeof *table);
    mprof__table__init(table);
    table->rows = count;
    table->n_columns = layout->count;
    table->columns = allocate(draft, layout->count, sizeof *table->columns);
    for (size_t i = 0; i < layout->count; i++)
        table->columns[i] = draft_column(draft, layout, &layout->fields[i], rows, count);
    draft->room -= count;
    *done += count;
    return table;
}

static Mprof__Table *draft_array(Draft *draft, const RowLayout *layout, const void *rows,
                                 size_t total, size_t *done)
{
    size_t count = rows_that_fit(draft, total, *done);
    return count ? draft_table(draft, layout, (char *)rows + *done * layout->size, count, done)
                 : nullptr;
}

static void draft_strings(Draft *draft, Mprof__Chunk *chunk, size_t *done)
{
    size_t most = rows_that_fit(draft, profile_string_count(draft->profile), *done);
    chunk->strings = allocate(draft, most, sizeof *chunk->strings);
    while (chunk->n_strings < most && draft->room) {
        const char *text = profile_string(draft->profile, ++*done);
        chunk->strings[chunk->n_strings++] = (char *)text;
        draft->room -= MIN(draft->room, 1 + strlen(text) / STRING_BYTES_PER_ROW);
    }
}

static Mprof__Table *draft_stacks(Draft *draft, size_t *done)
{
    size_t count = rows_that_fit(draft, profile_stack_count(draft->profile), *done);
    StackRow *rows = allocate(draft, count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        StackId id = *done + 1 + i, caller = profile_stack_caller(draft->profile, id);
        rows[i] = (StackRow){caller ? id - caller : 0, profile_stack_frame(draft->profile, id)};
    }
    return draft_table(draft, &stack_layout, rows, count, done);
}

static void draft_samples(Draft *draft, Mprof__Chunk *chunk, size_t *done)
{
    chunk->samples = allocate(draft, EVENT_KINDS, sizeof *chunk->samples);
    for (EventKind event = 0; event < EVENT_KINDS; event++) {
        size_t count =
            rows_that_fit(draft, profile_sample_count(draft->profile, event), done[event]);
        if (!count)
            continue;
        Sample *rows = allocate(draft, count, sizeof *rows);
        for (size_t i = 0; i < count; i++)
            rows[i] = profile_sample(draft->profile, event, done[event] + i);
        Mprof__Samples *samples = allocate(draft, 1, sizeof *samples);
        mprof__samples__init(samples);
        samples->event = event;
        samples->table = draft_table(draft, &sample_layout, rows, count, &done[event]);
        chunk->samples[chunk->n_samples++] = samples;
    }
}

static Mprof__Info *draft_info(Draft *draft)
{
    const ProfileInfo *from = profile_get_info(draft->profile);
    Mprof__Info *info = allocate(draft, 1, sizeof *info);
    mprof__info__init(info);
    info->host = (char *)profile_string(draft->profile, from->host);
    info->kernel = (char *)profile_string(draft->profile, from->kernel);
    info->profiler_version = (char *)profile_string(draft->profile, from->profiler_version);
    info->start_unix_ns = from->start_unix_ns;
    info->duration_ns = from->duration;
    info->frequency = from->frequency;
    info->events = from->events;
    info->n_taken = EVENT_KINDS;
    info->taken = (uint64_t *)from->taken;
    info->profiler_cpu_ns = from->profiler_cpu_ns;
    info->profiler_bpf_ns = from->profiler_bpf_ns;
    info->profiler_memory_bytes = from->profiler_memory_bytes;
    return info;
}

/* A table gets room only once all those before it are whole, so it never refers ahead. */
static void draft_chunk(Draft *draft, Mprof__Chunk *chunk, Progress *done, const GArray *processes,
                        const GArray *threads)
{
    const Profile *profile = draft->profile;
    size_t count;
    chunk->info = draft_info(draft);
    draft_strings(draft, chunk, &done->strings);
    chunk->frames = draft_array(draft, &frame_layout, profile_frame(profile, 1),
                                profile_frame_count(profile), &done->frames);
    chunk->stacks = draft_stacks(draft, &done->stacks);
    chunk->processes =
        draft_array(draft, &process_layout, processes->data, processes->len, &done->processes);
    chunk->threads =
        draft_array(draft, &thread_layout, threads->data, threads->len, &done->threads);
    const void *rows = profile_modules(profile, &count);
    chunk->modules = draft_array(draft, &module_layout, rows, count, &done->modules);
    rows = profile_losses(profile, &count);
    chunk->losses = draft_array(draft, &loss_layout, rows, count, &done->losses);
    rows = profile_figures(profile, &count);
    chunk->figures = draft_array(draft, &figure_layout, rows, count, &done->figures);
    rows = profile_notices(profile, &count);
    chunk->notices = draft_array(draft, &notice_layout, rows, count, &done->notices);
    draft_samples(draft, chunk, done->samples);
}

static bool write_bytes(RecordingWriter *writer, const void *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(writer->fd, (char *)bytes + done, size - done));
        if (count < 0)
            return reports_fail(error, "cannot write %s: %s", writer->name, g_strerror(errno));
        done += count;
    }
    return true;
}

static bool write_chunk(RecordingWriter *writer, const Mprof__Chunk *chunk, GError **error)
{
    size_t size = mprof__chunk__get_packed_size(chunk), room = ZSTD_compressBound(size);
    g_autofree uint8_t *packed = g_malloc(size), *compressed = g_malloc(room);
    mprof__chunk__pack(chunk, packed);
    size = ZSTD_compress2(writer->zstd, compressed, room, packed, size);
    if (ZSTD_isError(size))
        return reports_fail(error, "cannot compress %s: %s", writer->name, ZSTD_getErrorName(size));
    return write_bytes(writer, compressed, size, error);
}

/* Adds `row` to `changed` if it is not as `written` has it under that id. */
static void note_change(const RowLayout *layout, GArray *written, uint32_t id, const void *row,
                        GArray *changed)
{
    if (written->len < id)
        g_array_set_size(written, id);
    void *old = written->data + (id - 1) * layout->size;
    for (size_t i = 0; i < layout->count; i++) {
        if (row_get(old, &layout->fields[i]) != row_get(row, &layout->fields[i])) {
            memcpy(old, row, layout->size);
            g_array_append_vals(changed, row, 1);
            return;
        }
    }
}

static bool flush(RecordingWriter *writer, Profile *profile, bool last, GError **error)
{
    RecordingHeader header = {RECORDING_MAGIC, GUINT16_TO_LE(RECORDING_VERSION)};
    if (!writer->started && !write_bytes(writer, &header, sizeof header, error))
        return false;
    writer->started = true;

    g_autoptr(GArray) processes = g_array_new(false, false, sizeof(ProcessRow));
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(ThreadRow));
    for (ProcessId id = 1; id <= profile_process_count(profile); id++)
        note_change(&process_layout, writer->processes, id,
                    &(ProcessRow){id, *profile_process(profile, id)}, processes);
    for (ThreadId id = 1; id <= profile_thread_count(profile); id++)
        note_change(&thread_layout, writer->threads, id,
                    &(ThreadRow){id, *profile_thread(profile, id)}, threads);
    writer->done.processes = writer->done.threads = 0;
    memset(writer->done.samples, 0, sizeof writer->done.samples);

    for (bool more = true; more;) {
        g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
        Draft draft = {profile, blocks, CHUNK_ROOM};
        Mprof__Chunk chunk = MPROF__CHUNK__INIT;
        draft_chunk(&draft, &chunk, &writer->done, processes, threads);
        more = !draft.room;
        chunk.restart = writer->restart;
        chunk.last = last && !more;
        writer->restart = false;
        if (!write_chunk(writer, &chunk, error))
            return false;
    }
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        profile_edit_samples(profile, event, nullptr, nullptr);
    return true;
}

bool recording_writer_flush(RecordingWriter *writer, Profile *profile, GError **error)
{
    return flush(writer, profile, false, error);
}

bool recording_writer_finish(RecordingWriter *writer, Profile *profile, GError **error)
{
    return flush(writer, profile, true, error);
}
