#include "reports/tally.h"

#include "reports/intern_table.h"

uint64_t sample_own_value(const Sample *sample)
{
    return sample->flags & SAMPLE_ESTIMATED && sample->count > 1 ? sample->value / sample->count
                                                                 : sample->value;
}

void totals_add_sample(Totals *totals, const Sample *sample)
{
    bool estimated = sample->flags & SAMPLE_ESTIMATED;
    totals->value += sample->value;
    totals->count += sample->count;
    totals->extra += sample->extra;
    totals->longest = MAX(totals->longest, sample_own_value(sample));
    totals->observations++;
    totals->estimates += estimated;
    double independent = estimated ? 1 : MAX(sample->count, 1);
    totals->variance += (double)sample->value * sample->value / independent;
}

void totals_add(Totals *totals, const Totals *more)
{
    totals->value += more->value;
    totals->count += more->count;
    totals->extra += more->extra;
    totals->longest = MAX(totals->longest, more->longest);
    totals->observations += more->observations;
    totals->estimates += more->estimates;
    totals->variance += more->variance;
}

/* A Tally is an InternTable of TallyRow under another name. */
static InternTable *rows_of(const Tally *tally)
{
    return (InternTable *)tally;
}

Tally *tally_new(void)
{
    return (Tally *)intern_table_new(sizeof(TallyKey), sizeof(TallyRow));
}

void tally_free(Tally *tally)
{
    intern_table_free(rows_of(tally));
}

TallyRow *tally_at(Tally *tally, TallyKey key)
{
    return intern_table_row(rows_of(tally), intern_table_add(rows_of(tally), &key));
}

uint32_t tally_add_numbered(Tally *tally, uint32_t first, uint32_t second, const Sample *sample)
{
    TallyRow *row = tally_at(tally, (TallyKey){first, .second = second});
    totals_add_sample(&row->totals, sample);
    return row->note = row->note ?: tally_count(tally);
}

const TallyRow *tally_find(const Tally *tally, TallyKey key)
{
    return intern_table_row(rows_of(tally), intern_table_find(rows_of(tally), &key));
}

size_t tally_count(const Tally *tally)
{
    return intern_table_count(rows_of(tally));
}

TallyRow *tally_row(const Tally *tally, size_t index)
{
    return intern_table_row(rows_of(tally), index + 1);
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = (*(TallyRow **)left)->totals.value, b = (*(TallyRow **)right)->totals.value;
    return (a < b) - (a > b);
}

static int by_first_then_value(const void *left, const void *right)
{
    uint32_t a = (*(TallyRow **)left)->key.first, b = (*(TallyRow **)right)->key.first;
    return a == b ? by_value(left, right) : (a > b) - (a < b);
}

static GPtrArray *sorted(const Tally *tally, GCompareFunc order)
{
    GPtrArray *rows = g_ptr_array_sized_new(tally_count(tally) + 1);
    for (size_t i = 0; i < tally_count(tally); i++)
        g_ptr_array_add(rows, tally_row(tally, i));
    g_ptr_array_sort(rows, order);
    return rows;
}

GPtrArray *tally_ranked(const Tally *tally)
{
    return sorted(tally, by_value);
}

GPtrArray *tally_grouped(const Tally *tally)
{
    return sorted(tally, by_first_then_value);
}

TallyRow **tally_group(const GPtrArray *grouped, uint32_t first, size_t *count)
{
    TallyRow **rows = (TallyRow **)grouped->pdata;
    size_t low = 0;
    for (size_t high = grouped->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (rows[middle]->key.first < first)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < grouped->len && rows[low + *count]->key.first == first;)
        ++*count;
    return rows + low;
}
