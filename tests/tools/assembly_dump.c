/*
 * Prints what symres/metadata/ reads from an assembly, in tab-separated columns.
 *   assembly_dump FILE identity   name, MVID
 *   assembly_dump FILE methods    token, name, whether it has a body, first FILE:LINE
 *   assembly_dump FILE calls      token, name of each MemberRef to a method and each MethodSpec
 *   assembly_dump FILE lines      FILE:LINE for each "TOKEN IL_OFFSET" on standard input
 */
#include "symres/descriptor.h"
#include "symres/metadata/method_name.h"
#include "symres/metadata/source_lines.h"

#include <fcntl.h>
#include <stdio.h>

static void print_identity(Assembly *assembly, [[maybe_unused]] SourceLines *lines)
{
    printf("%s\t%s\n", assembly_name(assembly), assembly_mvid(assembly));
}

static void print_methods(Assembly *assembly, SourceLines *lines)
{
    for (uint32_t row = 1; row <= assembly_method_count(assembly); row++) {
        uint32_t token = TOKEN(TABLE_METHOD_DEF, row);
        g_autofree char *name = assembly_method_name(assembly, token);
        const char *file = "";
        uint32_t line = 0;
        if (lines)
            source_lines_first(lines, token, &file, &line);
        printf("%u\t%s\t%d\t%s:%u\n", token, name ? name : "?",
               assembly_method_has_body(assembly, token), file, line);
    }
}

static void print_calls(Assembly *assembly, [[maybe_unused]] SourceLines *lines)
{
    static const Table sources[] = {TABLE_MEMBER_REF, TABLE_METHOD_SPEC};
    Tables *tables = assembly_tables(assembly);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        for (uint32_t row = 1; row <= tables_row_count(tables, sources[i]); row++) {
            g_autofree char *name = assembly_method_name(assembly, TOKEN(sources[i], row));
            if (name)
                printf("%u\t%s\n", TOKEN(sources[i], row), name);
        }
}

static void print_lines([[maybe_unused]] Assembly *assembly, SourceLines *lines)
{
    char request[64], *rest;
    while (fgets(request, sizeof request, stdin)) {
        uint32_t token = strtoul(request, &rest, 10), il_offset = strtoul(rest, nullptr, 10);
        const char *file = "";
        uint32_t line = 0;
        if (lines)
            source_lines_find(lines, token, il_offset, &file, &line);
        printf("%s:%u\n", file, line);
    }
}

static const struct {
    const char *name;
    void (*print)(Assembly *assembly, SourceLines *lines);
} views[] = {
    {"identity", print_identity},
    {"methods", print_methods},
    {"calls", print_calls},
    {"lines", print_lines},
};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    g_autoptr(GError) error = nullptr;
    g_autofree char *path = g_canonicalize_filename(argv[1], nullptr);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(Assembly) assembly = assembly_read_file(fd, &error);
    g_autoptr(Proc) proc = assembly ? proc_open(getpid(), &error) : nullptr;
    if (!proc) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_autoptr(SourceLines) lines = source_lines_open(assembly, proc, path);
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        if (g_str_equal(argv[2], views[i].name)) {
            views[i].print(assembly, lines);
            return 0;
        }
    return 2;
}
