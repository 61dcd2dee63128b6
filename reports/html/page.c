#include "reports/html/page.h"

#include "reports/error.h"
#include "reports/html/event_data.h"
#include "reports/html/findings.h"
#include "reports/summary/sections.h"

#include <string.h>

enum {
    /* At some 16 bytes a row, well within the longest string of a browser, 512 MB in V8. */
    MOST_ROWS = 20000000,
    SHA256_BYTES = 32,
    DEPTH_ROWS = 20,
};

/* Their samples are lists, which do not add up to a flame graph. */
static const uint32_t listed_events = 1U << EVENT_COVERAGE | 1U << EVENT_INVERSION;

static const unsigned char markup[] = {
#embed "viewer/page.html" suffix(, 0)
};

/* html.mk joins these two from the parts in viewer/. */
static const unsigned char style[] = {
#embed "reports/html/page.css" suffix(, 0)
};
static const unsigned char script[] = {
#embed "reports/html/page.js" suffix(, 0)
};

static json_t *threads_json(const Profile *profile)
{
    json_t *threads = json_array();
    for (ThreadId id = 0; id <= profile_thread_count(profile); id++) {
        g_autofree char *name = grouping_thread_name(profile, id);
        json_array_append_new(threads, event_data_text(name));
    }
    return threads;
}

static json_t *recording_json(const Report *report)
{
    const Profile *profile = report->profile;
    return json_pack("{sf sf sI so}", "from", (double)report->from, "duration",
                     (double)report->duration, "frequency",
                     (json_int_t)profile_get_info(profile)->frequency, "threads",
                     threads_json(profile));
}

static json_t *summary_json(const Report *before, const Report *report, size_t depth_rows)
{
    g_autoptr(Summary) summary = before ? summary_of_diff(before, report, depth_rows)
                                        : summary_of_report(report, depth_rows);
    return findings_json(summary);
}

static json_t *application_json(const Profile *profile)
{
    const ProfileProcess *first = profile_process(profile, MIN(profile_process_count(profile), 1));
    return event_data_text(profile_string(profile, first->name));
}

/* Without a '<', no name can end the script element that holds the data, or open a comment. */
static int write_data(const char *json, size_t size, void *out)
{
    for (const char *bracket; (bracket = memchr(json, '<', size)); json = bracket + 1) {
        fwrite(json, 1, bracket - json, out);
        fputs("\\u003c", out);
        size -= bracket + 1 - json;
    }
    fwrite(json, 1, size, out);
    return 0;
}

/* The page's security policy lets only the script with this hash run. */
static char *script_hash(void)
{
    uint8_t digest[SHA256_BYTES];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The markup has @@NAME@@ wherever something goes. */
static void write_markup(const json_t *data, FILE *out)
{
    g_autofree char *hash = script_hash();
    g_auto(GStrv) parts = g_strsplit((const char *)markup, "@@", -1);
    for (char **part = parts; *part; part++) {
        if (!strcmp(*part, "DATA"))
            json_dump_callback(data, write_data, out, JSON_COMPACT);
        else
            fputs(!strcmp(*part, "HASH")     ? hash
                  : !strcmp(*part, "STYLE")  ? (const char *)style
                  : !strcmp(*part, "SCRIPT") ? (const char *)script
                                             : *part,
                  out);
    }
}

bool page_write_diff(const Report *before, const Report *after, FILE *out, GError **error)
{
    size_t rows = 0;
    json_t *events = json_array();
    json_auto_t *data = json_pack(
        "{so ss so so? so so so}", "application", application_json(after->profile), "by",
        grouping_name(after->options.by), "recording", recording_json(after), "before",
        before ? recording_json(before) : nullptr, "brief", summary_json(before, after, 0),
        "inDepth", summary_json(before, after, DEPTH_ROWS), "events", events);
    for (EventKind event = 0; event < EVENT_KINDS && rows <= MOST_ROWS; event++) {
        if (report_shows(after, event) && !(listed_events & 1U << event))
            json_array_append_new(events, event_data(before, after, event, &rows));
    }
    if (rows > MOST_ROWS)
        return reports_fail(error, "the recording is too large for a browser; show a part of it "
                                   "with --from and --to, --thread or -e");
    write_markup(data, out);
    return true;
}

bool page_write(const Report *report, FILE *out, GError **error)
{
    return page_write_diff(nullptr, report, out, error);
}
