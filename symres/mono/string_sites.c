/*
 * Both collectors make every string in mono_gc_alloc_string, which ends with
 *
 *     string->length = length;
 *     if (mono_profiler_state.allocations) ...
 *
 * That test sees the new object, so no return probe is needed. The function is not exported, but
 * lies a few calls below mono_string_new_size. A literal is made by mono_ldstr_checked, just after
 * it has fetched the text with mono_metadata_user_string.
 */
#include "symres/mono/string_sites.h"

#include "symres/eh_frame.h"
#include "symres/error.h"
#include "symres/x86/decode.h"
#include "symres/x86/string_code.h"

enum {
    LARGEST_FUNCTION = 1024, /* each on the way is a short wrapper */
    MOST_FUNCTIONS = 128,    /* Mono 6.12 takes about 40 */
};

typedef bool Recogniser(const GArray *code, const GArray *clues, ProbeSite *site);

/* Looks at an export and the functions below it, the nearest first. */
static bool search_below(ElfFile *file, const char *export, Recogniser *recognise,
                         const GArray *clues, ProbeSite *site)
{
    AddressRange function;
    if (!elf_file_export(file, export, &function))
        return false;
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_array_append_val(queue, function.start);
    for (guint i = 0; i < queue->len && g_hash_table_size(seen) < MOST_FUNCTIONS; i++) {
        uint64_t start = g_array_index(queue, uint64_t, i);
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(start)) ||
            !eh_frame_function(file, start, &function) || function.start != start ||
            function.end - function.start > LARGEST_FUNCTION)
            continue;
        g_autoptr(GArray) code = x86_decode(file, function);
        if (recognise(code, clues, site))
            return true;
        g_autoptr(GArray) callees = x86_callees(code);
        g_array_append_vals(queue, callees->data, callees->len);
    }
    return false;
}

/* Finds a call of the one function in `callees`. */
static bool find_call(const GArray *code, const GArray *callees, ProbeSite *site)
{
    for (guint i = 0; i < code->len; i++) {
        const X86Instruction *call = x86_at(code, i);
        if (call->operation == X86_CALL && call->operands[0].kind == X86_OPERAND_IMMEDIATE &&
            (uint64_t)call->operands[0].value == g_array_index(callees, uint64_t, 0)) {
            *site = (ProbeSite){.address = call->address};
            return true;
        }
    }
    return false;
}

static bool find_literal_site(ElfFile *file, ProbeSite *site)
{
    AddressRange fetch;
    if (!elf_file_export(file, "mono_metadata_user_string", &fetch))
        return false;
    g_autoptr(GArray) callees = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_val(callees, fetch.start);
    return search_below(file, "mono_ldstr", find_call, callees, site);
}

bool string_sites_find(const MonoBinary *binary, StringSites *sites, GError **error)
{
    ElfFile *file = mono_binary_file(binary);
    g_autoptr(GArray) enable = x86_decode_export(file, "mono_profiler_enable_allocations");
    g_autoptr(GArray) flag = x86_globals(enable);
    if (search_below(file, "mono_string_new_size", x86_read_string_allocator, flag,
                     &sites->allocated) &&
        find_literal_site(file, &sites->literal))
        return true;
    g_set_error(error, SYMRES_ERROR, 0, "cannot find where Mono %s allocates strings",
                mono_binary_version(binary));
    return false;
}

bool string_sites_are_bypassed(const MonoBinary *binary)
{
    return mono_binary_collector(binary) == MONO_COLLECTOR_SGEN &&
           mono_binary_at_least(binary, 6, 9);
}
