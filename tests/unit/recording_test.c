#include "reports/recording.h"
#include "reports/recording_format.h"
#include "reports/row_layout.h"
#include "tests/unit/suite.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

typedef struct {
    int fd;
    char path[32];
} File;

static File file_new(void)
{
    File file = {.fd = memfd_create("recording", 0)};
    g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static Profile *read_back(const File *file)
{
    Profile *profile = profile_new();
    g_autoptr(GError) error = nullptr;
    ck_assert_msg(recording_read(profile, file->path, &error), "%s", error ? error->message : "");
    return profile;
}

static void assert_refused(const File *file, const char *message)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GError) error = nullptr;
    ck_assert(!recording_read(profile, file->path, &error));
    ck_assert_msg(strstr(error->message, message), "%s", error->message);
}

static const char *only_notice(const Profile *profile)
{
    size_t count;
    const StringId *notices = profile_notices(profile, &count);
    ck_assert_uint_le(count, 1);
    return count ? profile_string(profile, *notices) : "";
}

static uint32_t any_id(GRand *dice, uint32_t count)
{
    return g_rand_int_range(dice, 0, count + 1);
}

static uint64_t any_number(GRand *dice)
{
    return ((uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice)) >> any_id(dice, 63);
}

/* Adds the same to each profile that it is given the same seed for. */
static void grow(Profile *profile, uint32_t seed, size_t rows)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    for (size_t i = 0; i < rows; i++) {
        g_autofree char *text = g_strdup_printf("name %u", g_rand_int(dice));
        Frame frame = {any_id(dice, FRAME_MARKER), profile_add_string(profile, text),
                       .line = g_rand_int(dice)};
        StackId caller = any_id(dice, profile_stack_count(profile));
        profile_add_stack(profile, caller, profile_add_frame(profile, &frame));
        ThreadId thread = any_id(dice, profile_thread_count(profile));
        profile_set_thread(profile, thread,
                           &(ProfileThread){.tid = thread ?: profile_thread_count(profile) + 1,
                                            .name = frame.name});
        Sample sample = {.time = any_number(dice)};
        sample.value = any_number(dice);
        sample.extra = i > rows / 2;
        sample.thread = thread;
        sample.peer_stack = any_id(dice, profile_stack_count(profile));
        sample.label = any_id(dice, profile_string_count(profile));
        profile_add_sample(profile, any_id(dice, EVENT_KINDS - 1), &sample);
    }
}

static bool same_samples(const Profile *left, const Profile *right, EventKind event)
{
    bool same = profile_sample_count(left, event) == profile_sample_count(right, event);
    for (size_t i = 0; same && i < profile_sample_count(left, event); i++) {
        Sample a = profile_sample(left, event, i), b = profile_sample(right, event, i);
        for (const RowField *field = sample_layout.fields;
             field < sample_layout.fields + sample_layout.count; field++)
            same &= row_get(&a, field) == row_get(&b, field);
    }
    return same;
}

static bool same_names(const Profile *left, const Profile *right)
{
    bool same = profile_stack_count(left) == profile_stack_count(right) &&
                profile_thread_count(left) == profile_thread_count(right);
    for (StackId id = 1; same && id <= profile_stack_count(left); id++) {
        const Frame *a = profile_frame(left, profile_stack_frame(left, id));
        const Frame *b = profile_frame(right, profile_stack_frame(right, id));
        same = profile_stack_caller(left, id) == profile_stack_caller(right, id) &&
               !memcmp(a, b, sizeof *a) &&
               !strcmp(profile_string(left, a->name), profile_string(right, b->name));
    }
    for (ThreadId id = 1; same && id <= profile_thread_count(left); id++)
        same = profile_thread(left, id)->name == profile_thread(right, id)->name;
    return same;
}

START_TEST(what_is_written_is_read)
{
    /* The largest takes several chunks for each flush. */
    static const size_t rows[] = {0, 1, 2, 300, 20000};
    File file = file_new();
    g_autoptr(RecordingWriter) writer = recording_writer_new(file.fd, "file");
    g_autoptr(Profile) written = profile_new(), expected = profile_new();
    for (uint32_t seed = 0; seed < 3; seed++) {
        grow(written, seed, rows[_i]);
        grow(expected, seed, rows[_i]);
        profile_add_figure(written, "heap", "pause", 5);
        profile_add_figure(expected, "heap", "pause", 5);
        ck_assert(recording_writer_flush(writer, written, nullptr));
    }
    ck_assert(recording_writer_finish(writer, written, nullptr));
    g_autoptr(Profile) read = read_back(&file);
    ck_assert_str_eq(only_notice(read), "");
    ck_assert_uint_eq(profile_figure(read, "heap", "pause"), 15);
    ck_assert(same_names(expected, read));
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        ck_assert(same_samples(expected, read, event));
}
END_TEST

START_TEST(a_file_cut_or_damaged_anywhere_gives_its_whole_chunks)
{
    File file = file_new();
    g_autoptr(RecordingWriter) writer = recording_writer_new(file.fd, "file");
    g_autoptr(Profile) profile = profile_new();
    off_t ends[4];
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        profile_add_sample(profile, EVENT_CPU, &(Sample){.time = i, .value = 1});
        ck_assert((i + 1 < G_N_ELEMENTS(ends) ? recording_writer_flush
                                              : recording_writer_finish)(writer, profile, nullptr));
        ends[i] = lseek(file.fd, 0, SEEK_CUR);
    }
    ck_assert_int_eq(pwrite(file.fd, "junk", 4, ends[2] - 4), 4);
    g_autoptr(Profile) damaged = read_back(&file);
    ck_assert_uint_eq(profile_sample_count(damaged, EVENT_CPU), 2);
    ck_assert_ptr_nonnull(strstr(only_notice(damaged), "is damaged"));
    for (off_t size = ends[2] - 1; size >= 0; size--) {
        ck_assert_int_eq(ftruncate(file.fd, size), 0);
        if (size < (off_t)sizeof(RecordingHeader)) {
            assert_refused(&file, "ends before the recording begins");
            continue;
        }
        g_autoptr(Profile) read = read_back(&file);
        ck_assert_uint_eq(profile_sample_count(read, EVENT_CPU),
                          (size >= ends[0]) + (size >= ends[1]));
        ck_assert_ptr_nonnull(strstr(only_notice(read), "is cut short"));
    }
}
END_TEST

START_TEST(a_restart_joins_threads_and_adds_up_losses)
{
    File file = file_new();
    g_autoptr(RecordingWriter) writer = recording_writer_new(file.fd, "file");
    for (uint32_t part = 1; part <= 2; part++) {
        g_autoptr(Profile) profile = profile_new();
        ProcessId process = profile_set_process(profile, 0, &(ProfileProcess){.pid = 7});
        profile_set_thread(profile, 0,
                           &(ProfileThread){process, 9, .start = part, .end = part + 1});
        ThreadId lasting = profile_set_thread(profile, 0, &(ProfileThread){process, .tid = 7});
        StringId label = profile_add_string(profile, part == 1 ? "first" : "second");
        profile_add_sample(profile, EVENT_GC, &(Sample){.thread = lasting, .label = label});
        profile_add_loss(profile, EVENT_GC, "full", part);
        profile_info(profile)->taken[EVENT_GC] = 10 * part;
        ck_assert((part == 1 ? recording_writer_flush : recording_writer_finish)(writer, profile,
                                                                                 nullptr));
        recording_writer_restart(writer);
    }
    g_autoptr(Profile) read = read_back(&file);
    size_t count;
    const ProfileLoss *losses = profile_losses(read, &count);
    ck_assert(count == 2 && losses[0].count + losses[1].count == 3);
    ck_assert_uint_eq(profile_info(read)->taken[EVENT_GC], 20);
    ck_assert_uint_eq(profile_process_count(read), 1);
    ck_assert_uint_eq(profile_thread_count(read), 3);
    ck_assert_uint_eq(profile_sample(read, EVENT_GC, 0).thread,
                      profile_sample(read, EVENT_GC, 1).thread);
    ck_assert_str_eq(profile_string(read, profile_sample(read, EVENT_GC, 1).label), "second");
}
END_TEST

static File file_with_header(uint16_t version)
{
    File file = file_new();
    RecordingHeader header = {RECORDING_MAGIC, GUINT16_TO_LE(version)};
    ck_assert_int_eq(write(file.fd, &header, sizeof header), sizeof header);
    return file;
}

static void append_frames(const File *file, const void *bytes, size_t size, size_t times)
{
    g_autofree void *frame = g_malloc(ZSTD_compressBound(size));
    size = ZSTD_compress(frame, ZSTD_compressBound(size), bytes, size, 1);
    while (times--)
        ck_assert_int_eq(write(file->fd, frame, size), size);
}

/* A file of `times` chunks, each with stacks, or samples, whose one column holds `value`. */
static File file_with_column(bool stacks, uint32_t rows, size_t index, int64_t value, size_t times)
{
    Mprof__Column empty = MPROF__COLUMN__INIT, column = MPROF__COLUMN__INIT,
                  *columns[ROW_MOST_FIELDS];
    column.n_values = 1;
    column.values = &value;
    for (size_t i = 0; i < ROW_MOST_FIELDS; i++)
        columns[i] = i == index ? &column : &empty;
    Mprof__Table table = MPROF__TABLE__INIT, root = MPROF__TABLE__INIT;
    root.rows = 1;
    table.rows = rows;
    table.n_columns = ROW_MOST_FIELDS;
    table.columns = columns;
    Mprof__Samples samples = MPROF__SAMPLES__INIT;
    samples.table = &table;
    Mprof__Chunk first = MPROF__CHUNK__INIT, chunk = MPROF__CHUNK__INIT;
    first.stacks = &root;
    chunk.stacks = stacks ? &table : nullptr;
    chunk.n_samples = !stacks;
    chunk.samples = (Mprof__Samples *[]){&samples};
    uint8_t packed[256];
    File file = file_with_header(RECORDING_VERSION);
    append_frames(&file, packed, mprof__chunk__pack(&first, packed), 1);
    append_frames(&file, packed, mprof__chunk__pack(&chunk, packed), times);
    return file;
}

START_TEST(bad_tables_are_refused)
{
    enum {
        CALLER = 0,
        THREAD = 4,
        STACK = 6
    };
    const File files[] = {
        file_with_column(true, 1, CALLER, 2, 1),
        file_with_column(true, PROFILE_DEEPEST_STACK, CALLER, 1, 1),
        file_with_column(false, 1, THREAD, 1, 1),
        file_with_column(false, 1, STACK, -1, 1),
        file_with_column(false, RECORDING_MOST_ROWS + 1, STACK, 1, 1),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_refused(&files[i], "is not a valid recording");
    File deepest = file_with_column(true, PROFILE_DEEPEST_STACK - 1, CALLER, 1, 1);
    profile_free(read_back(&deepest));
}
END_TEST

START_TEST(bombs_are_defused)
{
    File rows = file_with_column(false, RECORDING_MOST_ROWS, 0, 1, 100);
    assert_refused(&rows, "expands to over");
    size_t size = 2 * RECORDING_LARGEST_CHUNK;
    g_autofree uint16_t *bytes = g_malloc(size);
    for (size_t i = 0; i < size / 2; i++)
        bytes[i] = GUINT16_TO_LE(12 << 3 | 2); /* an empty Samples */
    for (; size >= RECORDING_LARGEST_CHUNK / 2; size /= 4) {
        File file = file_with_header(RECORDING_VERSION);
        append_frames(&file, bytes, size, 1);
        g_autoptr(Profile) read = read_back(&file);
        ck_assert_ptr_nonnull(strstr(only_notice(read), "is damaged"));
    }
}
END_TEST

START_TEST(other_files_and_newer_versions_are_refused)
{
    File newer = file_with_header(RECORDING_VERSION + 1), other = file_new();
    assert_refused(&newer, "use a newer mprof-bpf");
    ck_assert_int_eq(write(other.fd, "PERFILE2", 8), 8);
    assert_refused(&other, "is not a recording");
}
END_TEST

START_TEST(strings_are_made_valid_and_bounded)
{
    g_autoptr(Profile) profile = profile_new();
    ck_assert_str_eq(profile_string(profile, profile_add_string(profile, "a\xff")),
                     "a\xef\xbf\xbd");
    g_autofree char *invalid = g_strnfill(3 * PROFILE_LONGEST_STRING, '\xff');
    const char *kept = profile_string(profile, profile_add_string(profile, invalid));
    ck_assert(g_utf8_validate(kept, -1, nullptr));
    ck_assert_uint_eq(strlen(kept), PROFILE_LONGEST_STRING / 3 * 3);
}
END_TEST

UNIT_SUITE(recording)
{
    tcase_add_loop_test(tests, what_is_written_is_read, 0, 5);
    tcase_add_test(tests, a_file_cut_or_damaged_anywhere_gives_its_whole_chunks);
    tcase_add_test(tests, a_restart_joins_threads_and_adds_up_losses);
    tcase_add_test(tests, bad_tables_are_refused);
    tcase_add_test(tests, bombs_are_defused);
    tcase_add_test(tests, other_files_and_newer_versions_are_refused);
    tcase_add_test(tests, strings_are_made_valid_and_bounded);
}
