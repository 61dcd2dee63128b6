/* What the writer of one event's section is given, and the tables that several events share. */
#pragma once

#include "reports/blame.h"
#include "reports/summary/summary.h"

typedef struct {
    SummarySection *section;
    const Report *report;
    const Profile *profile;
    EventKind event;
    size_t count; /* of samples; never 0 */
    Totals totals;
    Profile *names;
    const Blame *blame;
} EventSection;

void summarise_cpu(const EventSection *at);
void summarise_wall(const EventSection *at);
void summarise_alloc(const EventSection *at);
void summarise_exception(const EventSection *at);
void summarise_calls(const EventSection *at);
void summarise_lock(const EventSection *at);
void summarise_inversion(const EventSection *at);
void summarise_gc(const EventSection *at);
void summarise_jit(const EventSection *at);
void summarise_file(const EventSection *at);
void summarise_path(const EventSection *at);
void summarise_coverage(const EventSection *at);

static inline Sample section_sample(const EventSection *at, size_t index)
{
    return profile_sample(at->profile, at->event, index);
}

/* The fact "value", and "count" if it has a phrase. */
void section_totals(const EventSection *at, const char *value_phrase, const char *count_phrase);

/* The heading of a column of sites: "Method", or what `--by` asks for. */
const char *section_site_title(const EventSection *at);

/* What the ids in a Tally's key stand for. */
typedef enum {
    KEY_SITE,
    KEY_STRING,
    KEY_THREAD,
} KeyKind;

const char *section_key_name(const EventSection *at, KeyKind kind, uint32_t id);

/* A row's largest parts: those of `parts` (from tally_grouped) under `first`, named by `second`. */
void section_shares(const EventSection *at, SummaryRow *row, const char *key, const char *title,
                    const GPtrArray *parts, uint32_t first, KeyKind kind);

/* A row of value, share, count and name. */
SummaryRow *section_row(const EventSection *at, SummaryTable *table, const Totals *totals,
                        const char *name_title, const char *name);

/* The tables "labels" and "sites", each with the other's shares, and "stacks". */
void section_labels(const EventSection *at, size_t brief_rows);
void section_sites(const EventSection *at, const char *title, size_t brief_rows);
void section_stacks(const EventSection *at, SummaryTable *table, bool (*wanted)(const Sample *));

/* The table "total": managed methods with all that they call, idle time aside. */
void section_inclusive(const EventSection *at, const CallTreeSums *sums, uint64_t whole,
                       size_t brief_rows);
