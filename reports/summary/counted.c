/* The events that are told by class and by site alone: allocations, exceptions and calls. */
#include "reports/summary/event_section.h"

enum {
    ALLOC_ROWS = 5,
    EXCEPTION_ROWS = 3,
    CALL_ROWS = 4,
};

static void add_rate(const EventSection *at, const char *phrase)
{
    double seconds = at->report->duration / 1e9;
    if (seconds)
        summary_fact(at->section, cell_amount("per_second", phrase, event_type(at->event)->unit,
                                              MIN(at->totals.value / seconds + 0.5, 0x1p62)));
}

static void add_depth(const EventSection *at)
{
    if (at->section->summary->in_depth) {
        CallTreeShape shape = {.by = at->report->options.by};
        g_autoptr(CallTree) tree = call_tree_new(at->names, at->profile, at->event, shape);
        g_auto(CallTreeSums) sums = call_tree_sums(tree);
        section_inclusive(at, &sums, at->totals.value, 0);
    }
    section_stacks(at, summary_stack_table(at->section, "stacks", "Largest stacks", 0), nullptr);
}

void summarise_alloc(const EventSection *at)
{
    section_totals(at, "{}", "{} object[s]");
    add_rate(at, "{} a second");
    section_labels(at, ALLOC_ROWS);
    section_sites(at, "Allocating", ALLOC_ROWS);
    add_depth(at);
}

void summarise_exception(const EventSection *at)
{
    section_totals(at, "{} thrown", nullptr);
    add_rate(at, at->totals.value > at->report->duration / 1e9 ? "{} a second" : nullptr);
    section_labels(at, EXCEPTION_ROWS);
    section_sites(at, "Throwing", EXCEPTION_ROWS);
    add_depth(at);
}

void summarise_calls(const EventSection *at)
{
    section_totals(at, "{} call[s]", nullptr);
    section_sites(at, "Called", CALL_ROWS);
    section_stacks(at, summary_stack_table(at->section, "stacks", "Commonest stacks", 0), nullptr);
}
