#include "reports/summary/cell.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    double size;
    const char *name;
} Scale;

static const Scale byte_scales[] = {
    {0x1p40, "TB"}, {0x1p30, "GB"}, {0x1p20, "MB"}, {0x1p10, "KB"}, {1, "B"}};
static const Scale time_scales[] = {{1e9, "s"}, {1e6, "ms"}, {1e3, "us"}, {1, "ns"}};

Cell cell_text(const char *key, const char *title, const char *text)
{
    return (Cell){key, title, CELL_TEXT, .text = text};
}

Cell cell_id(const char *key, const char *title, uint32_t id)
{
    return (Cell){key, title, CELL_ID, .number = id};
}

Cell cell_count(const char *key, const char *title, int64_t count)
{
    return (Cell){key, title, CELL_COUNT, .number = count};
}

Cell cell_bytes(const char *key, const char *title, int64_t bytes)
{
    return (Cell){key, title, CELL_BYTES, .number = bytes};
}

Cell cell_time(const char *key, const char *title, int64_t ns)
{
    return (Cell){key, title, CELL_NANOSECONDS, .number = ns};
}

Cell cell_amount(const char *key, const char *title, Unit unit, int64_t amount)
{
    static const CellKind kinds[] = {[UNIT_COUNT] = CELL_COUNT,
                                     [UNIT_BYTES] = CELL_BYTES,
                                     [UNIT_NANOSECONDS] = CELL_NANOSECONDS};
    return (Cell){key, title, kinds[unit], .number = amount};
}

Cell cell_percent(const char *key, const char *title, double part, double whole)
{
    return (Cell){key, title, whole ? CELL_PERCENT : CELL_NONE,
                  .real = whole ? 100 * part / whole : 0};
}

Cell cell_ratio(const char *key, const char *title, double part, double whole)
{
    return (Cell){key, title, whole ? CELL_RATIO : CELL_NONE, .real = whole ? part / whole : 0};
}

Cell cell_change(Cell cell)
{
    cell.is_change = true;
    return cell;
}

Cell cell_value_of(const char *title, EventKind event, const Totals *totals)
{
    Cell cell = cell_amount("value", title, event_type(event)->unit, totals->value);
    cell.estimated = totals->estimates;
    return cell;
}

Cell cell_count_of(const char *title, const Totals *totals)
{
    Cell cell = cell_count("count", title, totals->count);
    cell.estimated = totals->estimates;
    return cell;
}

static void append_count(GString *text, uint64_t count)
{
    if (count < 1000) {
        g_string_append_printf(text, "%" PRIu64, count);
        return;
    }
    append_count(text, count / 1000);
    g_string_append_printf(text, ",%03" PRIu64, count % 1000);
}

/* Three digits, in the largest unit that fits. The last of `scale` has size 1. */
static void append_scaled(GString *text, uint64_t amount, const Scale *scale)
{
    while (scale->size > 1 && amount < scale->size)
        scale++;
    double scaled = amount / scale->size;
    int decimals = scale->size == 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
    g_string_append_printf(text, "%.*f %s", decimals, scaled, scale->name);
}

char *cell_format(const Cell *cell)
{
    if (cell->kind == CELL_TEXT || cell->kind == CELL_NONE)
        return g_strdup(cell->kind == CELL_TEXT ? cell->text : "-");
    bool is_real = cell->kind == CELL_PERCENT || cell->kind == CELL_RATIO;
    double value = is_real ? cell->real : (double)cell->number;
    uint64_t size = cell->number < 0 ? -(uint64_t)cell->number : (uint64_t)cell->number;
    GString *text = g_string_new(cell->estimated ? "~" : "");
    g_string_append(text, value < 0 ? "-" : value > 0 && cell->is_change ? "+" : "");
    if (is_real)
        g_string_append_printf(text, cell->kind == CELL_PERCENT ? "%.1f%%" : "%.2f", fabs(value));
    else if (cell->kind == CELL_ID)
        g_string_append_printf(text, "%" PRIu64, size);
    else if (cell->kind == CELL_COUNT || !size)
        append_count(text, size);
    else
        append_scaled(text, size, cell->kind == CELL_BYTES ? byte_scales : time_scales);
    return g_string_free(text, false);
}

char *cell_phrase(const Cell *fact)
{
    GString *phrase = g_string_new(nullptr);
    bool singular = fact->kind == CELL_COUNT && fact->number == 1;
    for (const char *next = fact->title; *next; next++) {
        if (*next == '[' && singular)
            next += strcspn(next, "]") - 1;
        else if (*next != '[' && *next != ']')
            g_string_append_c(phrase, *next);
    }
    g_autofree char *value = cell_format(fact);
    g_string_replace(phrase, "{}", value, 1);
    return g_string_free(phrase, false);
}
