#include "reports/lcov.h"

#include "reports/covered_methods.h"
#include "reports/error.h"
#include "reports/terminal_text.h"

typedef struct {
    const Frame *frame;
    bool ran;
} Method;

static int by_place(const void *left, const void *right)
{
    const Frame *a = ((Method *)left)->frame, *b = ((Method *)right)->frame;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->line > b->line) - (a->line < b->line);
}

static void write_functions(const Profile *profile, const Method *methods, size_t count, FILE *out)
{
    size_t ran = 0;
    for (size_t i = 0; i < count; i++) {
        /* lcov 1 ends a name at its first comma, which would merge overloads. */
        g_autofree char *name = g_strdelimit(
            terminal_text_safe(profile_string(profile, methods[i].frame->name)), ",", ';');
        fprintf(out, "FN:%u,%s\nFNDA:%d,%s\n", methods[i].frame->line, name, methods[i].ran, name);
        ran += methods[i].ran;
    }
    fprintf(out, "FNF:%zu\nFNH:%zu\n", count, ran);
}

static void write_lines(const Method *methods, size_t count, FILE *out)
{
    size_t lines = 0, lines_run = 0;
    for (size_t i = 0; i < count; lines++) {
        uint32_t line = methods[i].frame->line;
        bool ran = false;
        for (; i < count && methods[i].frame->line == line; i++)
            ran |= methods[i].ran;
        fprintf(out, "DA:%u,%d\n", line, ran);
        lines_run += ran;
    }
    fprintf(out, "LF:%zu\nLH:%zu\n", lines, lines_run);
}

bool lcov_write(const Report *report, FILE *out, GError **error)
{
    g_autoptr(Tally) all = covered_methods(report->profile);
    g_autofree Method *methods = g_new(Method, tally_count(all));
    size_t count = 0;
    for (size_t i = 0; i < tally_count(all); i++) {
        const Frame *frame = profile_frame(report->profile, tally_row(all, i)->key.first);
        if (frame->file && frame->line)
            methods[count++] = (Method){frame, tally_row(all, i)->totals.value};
    }
    if (!count)
        return reports_fail(error,
                            "LCOV needs source lines, and no method has any; compile with -debug, "
                            "keep the .mdb or .pdb beside the assembly, and record again");
    g_autofree char *notice =
        g_strdup_printf("%zu of %zu methods have no source line, and are left out",
                        tally_count(all) - count, tally_count(all));
    if (count < tally_count(all))
        profile_add_notice(report->profile, notice);
    qsort(methods, count, sizeof *methods, by_place);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && methods[end].frame->file == methods[first].frame->file)
            end++;
        g_autofree char *file =
            terminal_text_safe(profile_string(report->profile, methods[first].frame->file));
        fprintf(out, "TN:\nSF:%s\n", file);
        write_functions(report->profile, methods + first, end - first, out);
        write_lines(methods + first, end - first, out);
        fputs("end_of_record\n", out);
    }
    return true;
}
