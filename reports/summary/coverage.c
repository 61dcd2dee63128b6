/* Which methods ran, by assembly, class and file, with the least covered first. */
#include "reports/covered_methods.h"
#include "reports/summary/event_section.h"

#include <stddef.h>

static const struct {
    const char *key, *title;
    size_t field, brief_rows;
} containers[] = {
    {"assemblies", "Assembly", offsetof(Frame, module), 5},
    {"classes", "Class", offsetof(Frame, class_name), 5},
    {"files", "File", offsetof(Frame, file), 0},
};

static void add_containers(const EventSection *at, const Tally *methods, size_t which)
{
    g_autoptr(Tally) missed = tally_new();
    for (size_t i = 0; i < tally_count(methods); i++) {
        const TallyRow *method = tally_row(methods, i);
        StringId name = G_STRUCT_MEMBER(StringId, profile_frame(at->profile, method->key.first),
                                        containers[which].field);
        if (name)
            tally_add(missed, name, 0, &(Sample){.value = !method->totals.value, .count = 1});
    }
    g_autoptr(GPtrArray) ranked = tally_ranked(missed);
    SummaryTable *table =
        summary_table(at->section, containers[which].key, nullptr, containers[which].brief_rows);
    for (size_t i = 0; i < summary_take(table, ranked->len); i++) {
        const TallyRow *row = ranked->pdata[i];
        uint64_t ran = row->totals.count - row->totals.value;
        summary_row(table, cell_percent("percent", "Covered", ran, row->totals.count),
                    cell_count("value", "Ran", ran),
                    cell_count("count", "Methods", row->totals.count),
                    cell_text("name", containers[which].title,
                              profile_string(at->profile, row->key.first)));
    }
}

void summarise_coverage(const EventSection *at)
{
    g_autoptr(Tally) methods = covered_methods(at->profile);
    g_autoptr(GPtrArray) ranked = tally_ranked(methods);
    size_t ran = 0;
    while (ran < ranked->len && ((TallyRow *)ranked->pdata[ran])->totals.value)
        ran++;
    summary_fact(at->section, cell_count("count", "{} method[s]", ranked->len));
    summary_fact(at->section, cell_count("value", "{} ran", ran));
    summary_fact(at->section, cell_percent("percent", "{} covered", ran, ranked->len));
    for (size_t i = 0; i < G_N_ELEMENTS(containers); i++)
        add_containers(at, methods, i);
    SummaryTable *table = summary_table(at->section, "missed", nullptr, 0);
    for (size_t i = 0; i < summary_take(table, ranked->len - ran); i++) {
        g_autofree char *name =
            grouping_line_name(at->profile, ((TallyRow *)ranked->pdata[ran + i])->key.first);
        summary_row(table, cell_text("name", "Never ran", name));
    }
}
