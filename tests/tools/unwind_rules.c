/*
 * Prints what symres/ finds in a file's .eh_frame:
 *   function START END
 *   rule START END KIND REGISTER OFFSET SAVED_FP SAVED_EXTRA
 */
#include "symres/eh_frame.h"
#include "symres/elf_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    if (argc != 2)
        return 2;
    g_autoptr(ElfFile) file = elf_file_open(open(argv[1], O_RDONLY), argv[1], &error);
    if (!file) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    AddressRange range;
    for (size_t i = 0; i < eh_frame_function_count(file); i++)
        if (eh_frame_function_at(file, i, &range))
            printf("function %" PRIu64 " %" PRIu64 "\n", range.start, range.end);
    for (uint64_t address = 0, end; address < UINT64_MAX; address = end) {
        struct unwind_rule rule = eh_frame_rule(file, address, &end);
        printf("rule %" PRIu64 " %" PRIu64 " %d %d %d %d %d\n", address, end, rule.kind,
               rule.cfa_register, rule.cfa_offset, rule.saved_fp, rule.saved_extra);
    }
    return 0;
}
