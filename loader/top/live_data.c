#include "loader/top/live_data.h"

#include "loader/clock.h"
#include "reports/summary/cell.h"

#include <math.h>

enum {
    KEPT_NOTICES = 16,
    SECONDS_PER_MINUTE = 60,
    SECONDS_PER_HOUR = 3600,
};

void live_data_init(LiveData *data, const char *application, int pid, const ProfileInfo *info)
{
    *data = (LiveData){g_strdup(application),
                       pid,
                       info->events,
                       info->frequency,
                       .intervals = g_ptr_array_new_with_free_func((GDestroyNotify)interval_free),
                       .notices = g_ptr_array_new_with_free_func(g_free)};
}

void live_data_clear(LiveData *data)
{
    g_free(data->application);
    g_clear_pointer(&data->intervals, g_ptr_array_unref);
    g_clear_pointer(&data->notices, g_ptr_array_unref);
}

static void push(GPtrArray *queue, void *item, size_t limit)
{
    if (queue->len == limit)
        g_ptr_array_remove_index(queue, 0);
    g_ptr_array_add(queue, item);
}

static void add_notices(LiveData *data, const Profile *profile)
{
    size_t count;
    const StringId *notices = profile_notices(profile, &count);
    for (size_t i = count - MIN(count, KEPT_NOTICES); i < count; i++) {
        const char *text = profile_string(profile, notices[i]);
        if (!g_ptr_array_find_with_equal_func(data->notices, text, g_str_equal, nullptr))
            push(data->notices, g_strdup(text), KEPT_NOTICES);
    }
}

void live_data_add(LiveData *data, const Profile *profile, bool sum)
{
    const ProfileInfo *info = profile_get_info(profile);
    if (info->start_unix_ns != data->seen_start)
        data->seen_duration = data->seen_losses = 0;
    uint64_t duration = MAX(info->duration - data->seen_duration, 1);
    if (sum)
        push(data->intervals, interval_new(profile, duration), LIVE_INTERVALS);
    data->elapsed += duration;
    data->seen_start = info->start_unix_ns;
    data->seen_duration = info->duration;
    size_t count;
    const ProfileLoss *losses = profile_losses(profile, &count);
    for (; data->seen_losses < count; data->seen_losses++)
        data->lost += losses[data->seen_losses].count;
    add_notices(data, profile);
}

IntervalSpan live_data_span(const LiveData *data, size_t count)
{
    count = MIN(count, data->intervals->len);
    Interval **all = (Interval **)data->intervals->pdata;
    return (IntervalSpan){count ? all + data->intervals->len - count : nullptr, count};
}

char *live_data_title(const LiveData *data)
{
    unsigned seconds = llround((double)data->elapsed / NS_PER_SECOND);
    return g_strdup_printf(
        "%s  pid %d  %u:%02u:%02u", data->application, data->pid, seconds / SECONDS_PER_HOUR,
        seconds % SECONDS_PER_HOUR / SECONDS_PER_MINUTE, seconds % SECONDS_PER_MINUTE);
}

/* `phrase` has "{}" for the cell. */
static void add_phrase(GStrvBuilder *phrases, const char *phrase, Cell cell, const Totals *from)
{
    cell.estimated = from->estimates;
    cell.title = phrase;
    g_autofree char *text = cell_phrase(&cell);
    g_strv_builder_add(phrases, text);
}

GStrv live_data_vitals(const LiveData *data, IntervalSpan span)
{
    static const struct {
        EventKind event;
        const char *phrase;
    } rates[] = {{EVENT_ALLOC, "allocation {}/s"},
                 {EVENT_GC, "GC pauses {}/s"},
                 {EVENT_LOCK, "lock waits {}/s"},
                 {EVENT_EXCEPTION, "exceptions {}/s"},
                 {EVENT_JIT, "JIT {}/s"}};
    g_autoptr(GStrvBuilder) phrases = g_strv_builder_new();
    double seconds = interval_span_seconds(span);
    Totals cpu = interval_span_totals(span, EVENT_CPU);
    if (span.count && data->events & 1U << EVENT_CPU)
        add_phrase(phrases, "CPU {}",
                   cell_percent(nullptr, nullptr, cpu.value, seconds * data->frequency), &cpu);
    for (size_t i = 0; span.count && i < G_N_ELEMENTS(rates); i++) {
        EventKind event = rates[i].event;
        if (!(data->events & 1U << event))
            continue;
        Totals sum = interval_span_totals(span, event);
        add_phrase(phrases, rates[i].phrase,
                   interval_rate(event_type(event)->unit, sum.value, seconds), &sum);
        if (event == EVENT_GC && sum.value)
            add_phrase(phrases, "longest pause {}", cell_time(nullptr, nullptr, sum.longest), &sum);
    }
    if (data->lost)
        add_phrase(phrases, "{} lost", cell_count(nullptr, nullptr, data->lost), &(Totals){});
    return g_strv_builder_end(phrases);
}
