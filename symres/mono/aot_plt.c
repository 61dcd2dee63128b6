/*
 * An image calls other code through its own PLT. Each slot holds the blob offset of a patch, from
 * which the runtime binds it on first use. From 6.x on, a patch gives a JIT icall by a number that
 * only the runtime can name; but the compiler also puts the name into the slot's ELF symbol.
 */
#include "symres/mono/aot_plt.h"

#include "symres/x86/aot_stubs.h"

enum {
    SYMBOLS_PER_READ = 1024,
    NAME_SIZE = 128,
    MOST_NAME_READS = 8192, /* Mono has a few hundred icalls */
};

struct AotIcalls {
    const AotFile *file;
    unsigned name_reads;
    GHashTable *names; /* by number; filled when first needed */
};

AotTarget aot_plt_target(const AotFile *file, uint64_t address, AotReader *detail)
{
    AotReader slot = aot_reader_at(file, address + AOT_PLT_INFO_OFFSET);
    *detail = aot_reader_in(file, AOT_BLOB, aot_read_u32(&slot));
    uint32_t patch = aot_read_value(detail);
    const AotPatches *patches = file->format->patches;
    const struct {
        uint32_t patch;
        AotTarget target;
    } targets[] = {
        {patches->method, AOT_TARGET_METHOD},
        {patches->native_method, AOT_TARGET_NATIVE_METHOD},
        {patches->icall, AOT_TARGET_ICALL},
        {patches->native_icall, AOT_TARGET_NATIVE_ICALL},
        {patches->rgctx_fetch, AOT_TARGET_RGCTX_FETCH},
        {patches->lazy_fetch, AOT_TARGET_RGCTX_FETCH},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(targets) && patch && !slot.failed; i++) {
        if (patch == targets[i].patch)
            return targets[i].target;
    }
    return AOT_TARGET_UNKNOWN;
}

AotIcalls *aot_icalls_new(const AotFile *file)
{
    AotIcalls *icalls = g_new0(AotIcalls, 1);
    icalls->file = file;
    return icalls;
}

void aot_icalls_free(AotIcalls *icalls)
{
    g_clear_pointer(&icalls->names, g_hash_table_unref);
    g_free(icalls);
}

static void learn_name(AotIcalls *icalls, const Elf64_Sym *symbol)
{
    const AotFile *file = icalls->file;
    if (symbol->st_value < file->tables[AOT_PLT] || symbol->st_value >= file->tables[AOT_PLT_END])
        return;
    AotReader detail;
    AotTarget target = aot_plt_target(file, symbol->st_value, &detail);
    if ((target != AOT_TARGET_ICALL && target != AOT_TARGET_NATIVE_ICALL) ||
        ++icalls->name_reads > MOST_NAME_READS)
        return;
    char name[NAME_SIZE];
    size_t size = elf_file_read_section(file->elf, ".strtab", symbol->st_name, name, sizeof name);
    const char *prefix = target == AOT_TARGET_ICALL ? "plt__jit_icall_" : "plt__jit_icall_native_";
    if (strnlen(name, size) < size && g_str_has_prefix(name, prefix))
        g_hash_table_insert(icalls->names, GUINT_TO_POINTER(aot_read_value(&detail)),
                            g_strdup(name + strlen(prefix)));
}

/* A large image has many megabytes of symbols, and so they are not kept. */
static void learn_names(AotIcalls *icalls)
{
    icalls->names = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    for (size_t offset = 0, size; (size = elf_file_read_section(icalls->file->elf, ".symtab",
                                                                offset, symbols, sizeof symbols));
         offset += sizeof symbols)
        for (size_t i = 0; i < size / sizeof *symbols; i++)
            learn_name(icalls, &symbols[i]);
}

const char *aot_icalls_name(AotIcalls *icalls, uint32_t number)
{
    if (!icalls->names)
        learn_names(icalls);
    return g_hash_table_lookup(icalls->names, GUINT_TO_POINTER(number));
}
