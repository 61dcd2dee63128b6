/*
 * Reads a recording and shows it in one format. No mutation would get past zstd's checksum, so an
 * input is three bytes of choices and then a bare chunk, unless it begins as a file does.
 */
#include "reports/recording.h"
#include "reports/format.h"
#include "reports/recording_format.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    CHOICES = 3,
    /* More only makes a run slower. */
    MOST_ITEMS = 2000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void put(int fd, const void *bytes, size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
}

static void fill(int fd, const uint8_t *data, size_t size)
{
    if (*data == *RECORDING_MAGIC) {
        put(fd, data, size);
        return;
    }
    g_autofree void *frame = g_malloc(ZSTD_compressBound(size));
    put(fd, &(RecordingHeader){RECORDING_MAGIC, RECORDING_VERSION}, sizeof(RecordingHeader));
    put(fd, frame,
        ZSTD_compress(frame, ZSTD_compressBound(size), data + CHOICES, size - CHOICES, 1));
}

static void show(Profile *profile, const uint8_t *choices)
{
    g_autofree char *list = format_list(false);
    g_auto(GStrv) names = g_strsplit(list, ", ", -1);
    const Format *format = format_from_name(names[choices[0] % g_strv_length(names)]);
    ReportOptions options = {.one_event = choices[1] < EVENT_KINDS,
                             .event = choices[1] % EVENT_KINDS,
                             .by = choices[2] % GROUPINGS,
                             .threads = choices[2] & 8,
                             .width = choices[2] & 0x30,
                             .from = choices[2] >> 7,
                             .exclude = choices[2] & 0x40 ? (char *[]){"a*b", nullptr} : nullptr};
    Report report;
    if (!report_prepare(&report, profile, &options, nullptr) ||
        (format->one_event && !report_choose_event(&report, nullptr)))
        return;
    FILE *out = fopen("/dev/null", "we");
    g_assert(out);
    format->write(&report, out, nullptr);
    if (format->write_diff)
        format->write_diff(&report, &report, out, nullptr);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CHOICES)
        return 0;
    int fd = memfd_create("recording", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    fill(fd, data, size);
    g_autoptr(Profile) profile = profile_new();
    bool read = recording_read_merged(
        profile, (char *[]){path, data[2] & 1 ? path : nullptr, nullptr}, nullptr);
    size_t items = profile_stack_count(profile) + profile_thread_count(profile);
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        items += profile_sample_count(profile, event);
    if (read && items <= MOST_ITEMS)
        show(profile, data);
    close(fd);
    return 0;
}
