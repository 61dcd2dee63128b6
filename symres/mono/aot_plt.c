/*
 * An image calls other code through its own PLT. Each slot holds the blob offset of a patch, from
 * which the runtime binds it on first use. From 6.x on, a patch gives a JIT icall by a number that
 * only the runtime can name; but the compiler also puts the name into the slot's ELF symbol.
 */
#include "symres/mono/aot_plt.h"

#include "symres/x86/aot_stubs.h"

struct AotIcalls {
    const AotFile *file;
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

static void learn_name(AotIcalls *icalls, uint64_t slot, const char *symbol)
{
    AotReader detail;
    AotTarget target = aot_plt_target(icalls->file, slot, &detail);
    if (target != AOT_TARGET_ICALL && target != AOT_TARGET_NATIVE_ICALL)
        return;
    const char *prefix = target == AOT_TARGET_ICALL ? "plt__jit_icall_" : "plt__jit_icall_native_";
    if (symbol && g_str_has_prefix(symbol, prefix))
        g_hash_table_insert(icalls->names, GUINT_TO_POINTER(aot_read_value(&detail)),
                            (char *)symbol + strlen(prefix));
}

static void learn_names(AotIcalls *icalls)
{
    const AotFile *file = icalls->file;
    icalls->names = g_hash_table_new(NULL, NULL);
    ElfSymbols symbols = elf_file_symbols(file->elf, ".symtab");
    for (size_t i = 0; i < symbols.count; i++) {
        uint64_t address = symbols.entries[i].st_value;
        if (address >= file->tables[AOT_PLT] && address < file->tables[AOT_PLT_END])
            learn_name(icalls, address, elf_symbols_name(&symbols, i));
    }
}

const char *aot_icalls_name(AotIcalls *icalls, uint32_t number)
{
    if (!icalls->names)
        learn_names(icalls);
    return g_hash_table_lookup(icalls->names, GUINT_TO_POINTER(number));
}
