#include "reports/xml.h"

#include "reports/blame.h"
#include "reports/summary/sections.h"
#include "reports/terminal_text.h"

#include <inttypes.h>

enum {
    DEPTH_ROWS = 100
};

typedef struct {
    FILE *out;
    const Report *report;
    Profile *names;
} Writer;

/* XML cannot hold most control characters, even escaped. */
static void write_text(Writer *writer, const char *attribute, const char *text)
{
    g_autofree char *safe = terminal_text_safe(text);
    g_autofree char *escaped = g_markup_escape_text(safe, -1);
    fprintf(writer->out, " %s=\"%s\"", attribute, escaped);
}

static void write_name(Writer *writer, FrameId frame)
{
    write_text(writer, "name", grouping_frame_name(writer->names, frame));
}

static size_t rows_of(const Writer *writer, size_t count)
{
    size_t limit = writer->report->options.rows;
    return limit ? MIN(limit, count) : count;
}

static double cpu_milliseconds(const Writer *writer, uint64_t samples)
{
    return report_cpu_time(writer->report, samples) / 1e6;
}

static Sites sites_of(Writer *writer, EventKind event)
{
    g_autoptr(Blame) blame = blame_new(writer->names, writer->report, blame_rule_for(event));
    return blame_sites(blame, event);
}

static void open_profile(Writer *writer)
{
    g_auto(Sites) compiles = sites_of(writer, EVENT_JIT);
    g_autoptr(GPtrArray) ranked = tally_ranked(compiles.sites);
    fprintf(writer->out, "<profile methods=\"%" PRIu64 "\" total=\"%.6f\">\n",
            compiles.totals.count, compiles.totals.value / 1e9);
    if (!ranked->len)
        return;
    const TallyRow *slowest = ranked->pdata[0];
    fputs("  <slowest", writer->out);
    write_name(writer, slowest->key.first);
    fprintf(writer->out, " time=\"%.6f\"/>\n", slowest->totals.value / 1e9);
}

static void write_callers(Writer *writer, const GPtrArray *callers, const TallyRow *method,
                          bool count_objects)
{
    size_t count;
    TallyRow **rows = tally_group(callers, method->key.first, &count);
    for (size_t i = 0; i < rows_of(writer, count); i++) {
        if (!rows[i]->key.second)
            continue;
        fprintf(writer->out, "      <caller count=\"%" PRIu64 "\"",
                count_objects ? rows[i]->totals.count : rows[i]->totals.value);
        write_name(writer, rows[i]->key.second);
        fprintf(writer->out, " percent=\"%.2f\"/>\n",
                100.0 * rows[i]->totals.value / MAX(method->totals.value, 1));
    }
}

/* `cpu` gives each method's time, whether `methods` counts its samples or its calls. */
static void write_time(Writer *writer, const char *counts, uint64_t total, const Tally *methods,
                       const Tally *calls, const CallTreeSums *cpu)
{
    g_autoptr(GPtrArray) ranked = tally_ranked(methods), callers = tally_grouped(calls);
    fprintf(writer->out, "  <time calls=\"%" PRIu64 "\" counts=\"%s\">\n", total, counts);
    for (size_t i = 0; i < rows_of(writer, ranked->len); i++) {
        const TallyRow *method = ranked->pdata[i];
        double time = cpu_milliseconds(writer, tally_find(cpu->total, method->key)->totals.value);
        fprintf(writer->out, "    <method count=\"%" PRIu64 "\"", method->totals.value);
        write_name(writer, method->key.first);
        if (report_shows(writer->report, EVENT_CPU))
            fprintf(writer->out, " time=\"%.6f\" total=\"%.3f\" self=\"%.3f\"",
                    time / MAX(method->totals.value, 1), time,
                    cpu_milliseconds(writer, tally_find(cpu->self, method->key)->totals.value));
        fputs(">\n", writer->out);
        write_callers(writer, callers, method, false);
        fputs("    </method>\n", writer->out);
    }
    fputs("  </time>\n", writer->out);
}

static void write_times(Writer *writer)
{
    g_autoptr(CallTree) tree = call_tree_new(writer->names, writer->report->profile, EVENT_CPU,
                                             report_shape(writer->report));
    g_auto(CallTreeSums) cpu = call_tree_sums(tree);
    if (report_shows(writer->report, EVENT_CPU))
        write_time(writer, "samples", call_tree_totals(tree)->value, cpu.total, cpu.calls, &cpu);
    if (!report_shows(writer->report, EVENT_CALLS))
        return;
    g_auto(Sites) calls = sites_of(writer, EVENT_CALLS);
    write_time(writer, "calls", calls.totals.value, calls.sites, calls.callers, &cpu);
}

static void write_allocation(Writer *writer)
{
    g_auto(Sites) sites = sites_of(writer, EVENT_ALLOC);
    g_autoptr(GPtrArray) ranked = tally_ranked(sites.sites);
    g_autoptr(GPtrArray) classes = tally_grouped(sites.labels),
                         callers = tally_grouped(sites.callers);
    fprintf(writer->out, "  <allocation mem=\"%.3f\" estimated=\"%s\">\n",
            sites.totals.value / 1024.0, sites.totals.estimates ? "true" : "false");
    for (size_t i = 0; i < rows_of(writer, ranked->len); i++) {
        const TallyRow *method = ranked->pdata[i];
        fprintf(writer->out, "    <method size=\"%.3f\"", method->totals.value / 1024.0);
        write_name(writer, method->key.first);
        fputs(">\n", writer->out);
        size_t count;
        TallyRow **rows = tally_group(classes, method->key.first, &count);
        for (size_t j = 0; j < rows_of(writer, count); j++) {
            fprintf(writer->out, "      <alloc count=\"%" PRIu64 "\" mem=\"%.3f\"",
                    rows[j]->totals.count, rows[j]->totals.value / 1024.0);
            write_text(writer, "name",
                       profile_string(writer->report->profile, rows[j]->key.second));
            fputs("/>\n", writer->out);
        }
        write_callers(writer, callers, method, true);
        fputs("    </method>\n", writer->out);
    }
    fputs("  </allocation>\n", writer->out);
}

static void write_cells(Writer *writer, const GArray *cells)
{
    for (size_t i = 0; i < cells->len; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);
        if (cell->kind == CELL_TEXT)
            write_text(writer, cell->key, cell->text);
        else if (cell->kind == CELL_PERCENT || cell->kind == CELL_RATIO)
            fprintf(writer->out, " %s=\"%.4f\"", cell->key, cell->real);
        else if (cell->kind != CELL_NONE)
            fprintf(writer->out, " %s=\"%" PRId64 "\"", cell->key, cell->number);
    }
}

static void write_detail(Writer *writer, const Detail *detail)
{
    fprintf(writer->out, "        <list key=\"%s\">\n", detail->key);
    for (size_t i = 0; i < detail->items->len; i++) {
        const DetailItem *item = &g_array_index(detail->items, DetailItem, i);
        fputs("          <item", writer->out);
        write_text(writer, "name", item->name);
        if (!detail->is_stack)
            fprintf(writer->out, " percent=\"%.2f\"", item->percent);
        fputs("/>\n", writer->out);
    }
    fputs("        </list>\n", writer->out);
}

static void write_table(Writer *writer, const SummaryTable *table)
{
    fprintf(writer->out, "    <table key=\"%s\" omitted=\"%zu\">\n", table->key, table->omitted);
    for (size_t i = 0; i < table->rows->len; i++) {
        const SummaryRow *row = table->rows->pdata[i];
        fputs("      <row", writer->out);
        write_cells(writer, row->cells);
        fputs(">\n", writer->out);
        for (size_t j = 0; j < row->details->len; j++) {
            const Detail *detail = row->details->pdata[j];
            if (detail->key && detail->items->len)
                write_detail(writer, detail);
        }
        fputs("      </row>\n", writer->out);
    }
    fputs("    </table>\n", writer->out);
}

static void write_section(Writer *writer, const SummarySection *section)
{
    fprintf(writer->out, "  <section key=\"%s\"", section->key);
    write_cells(writer, section->facts);
    fputs(">\n", writer->out);
    for (size_t i = 0; i < section->notes->len; i++) {
        fputs("    <note", writer->out);
        write_text(writer, "text", section->notes->pdata[i]);
        fputs("/>\n", writer->out);
    }
    for (size_t i = 0; i < section->tables->len; i++)
        write_table(writer, section->tables->pdata[i]);
    fputs("  </section>\n", writer->out);
}

bool xml_write(const Report *report, FILE *out, [[maybe_unused]] GError **error)
{
    g_autoptr(Profile) names = profile_new();
    Writer writer = {out, report, names};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    open_profile(&writer);
    write_times(&writer);
    if (report_shows(report, EVENT_ALLOC))
        write_allocation(&writer);
    g_autoptr(Summary) summary = summary_of_report(report, DEPTH_ROWS);
    for (size_t i = 0; i < summary->sections->len; i++)
        write_section(&writer, summary->sections->pdata[i]);
    fputs("</profile>\n", out);
    return true;
}
