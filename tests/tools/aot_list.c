/*
 * aot_list IMAGE [ASSEMBLY...] lists an AOT image's code, one piece a line, separated by tabs:
 * start, end, kind, epilog size, unwind bytecode, the defining assembly, token, IL offsets and
 * name.
 */
#include "symres/mono/aot_image.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static Assembly *find_assembly([[maybe_unused]] const char *name, const char *mvid, void *data)
{
    return g_hash_table_lookup(data, mvid);
}

static GHashTable *read_assemblies(char **paths)
{
    GHashTable *by_mvid =
        g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)assembly_free);
    for (; *paths; paths++) {
        g_autoptr(GError) error = nullptr;
        Assembly *assembly = assembly_read_file(open(*paths, O_RDONLY), &error);
        if (!assembly)
            errx(1, "%s", error->message);
        g_hash_table_replace(by_mvid, (char *)assembly_mvid(assembly), assembly);
    }
    return by_mvid;
}

/* "NATIVE:IL " wherever the IL offset changes. Slow, so only for an image of the tests' own. */
static void print_il_offsets(AotImage *image, const AotCode *code)
{
    uint32_t last = UINT32_MAX, il_offset;
    for (uint64_t address = code->start; address < code->end; address++) {
        if (aot_image_il_offset(image, code, address, &il_offset) && il_offset != last)
            printf("%" PRIu64 ":%u ", address - code->start, last = il_offset);
    }
}

static void print_code(AotImage *image, const AotCode *code, GHashTable *assemblies)
{
    printf("%" PRIx64 "\t%" PRIx64 "\t%d\t%u\t", code->start, code->end, code->kind,
           code->epilog_size);
    for (uint32_t i = 0; i < code->unwind_size; i++)
        printf("%02x", code->unwind_ops[i]);
    g_autoptr(AotName) name = aot_image_describe(image, code, find_assembly, assemblies);
    printf("\t%s\t%x\t", name && name->assembly ? assembly_name(name->assembly) : "",
           name ? name->token : 0);
    if (g_str_equal(aot_image_assembly_name(image), "AheadOfTime"))
        print_il_offsets(image, code);
    printf("\t%s\n", name ? name->full_name : "");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: aot_list IMAGE [ASSEMBLY...]");
    g_autoptr(GError) error = nullptr;
    g_autoptr(ElfFile) file = elf_file_open(open(argv[1], O_RDONLY), argv[1], &error);
    g_autoptr(AotImage) image = file ? aot_image_open(file, &error) : nullptr;
    if (!image)
        errx(1, "%s", error->message);
    g_autoptr(GHashTable) assemblies = read_assemblies(argv + 2);
    AotCode code = {};
    while (aot_image_next(image, &code))
        print_code(image, &code, assemblies);
    return 0;
}
