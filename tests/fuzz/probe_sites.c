/*
 * A runtime is too large to be an input, so an input is a list of edits to one: each a 32-bit file
 * offset and a byte. The seeds aim them at the code around the sites.
 */
#include "symres/eh_frame.h"
#include "symres/mono/alloc/sites.h"
#include "symres/x86/fault_handler.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const runtimes[] = {"/usr/bin/mono-sgen", "/usr/bin/mono-boehm"};

enum {
    EDIT_SIZE = 5,
    FUNCTION_STRIDE = 256,
};

static void find_fault_handlers(ElfFile *file, ProbeSites *sites)
{
    g_autoptr(GArray) raisers = probe_sites_raising_functions(sites, "exception_throw");
    const struct unwind_rule rule = {.kind = UNWIND_REGISTER, .cfa_offset = 432};
    AddressRange function;
    for (size_t i = 0; i < eh_frame_function_count(file); i += FUNCTION_STRIDE)
        if (eh_frame_function_at(file, i, &function) &&
            x86_may_handle_faults(file, function.start, rule))
            x86_fault_handler_kind(file, function.start, raisers);
}

static void find_everything(ElfFile *file)
{
    g_autoptr(ProbeSites) sites = probe_sites_new(file);
    for (ProbeEvent event = 0; event < PROBE_EVENTS; event++)
        probe_sites_find(sites, event, nullptr);
    find_fault_handlers(file, sites);
    g_autoptr(MonoBinary) binary = mono_binary_open(file, nullptr);
    if (binary) {
        alloc_sites_free(alloc_sites_find(binary, sites, nullptr));
        alloc_sites_free(alloc_sites_find_each(binary, sites, nullptr));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes;
    gsize length;
    if (!size ||
        !g_file_get_contents(runtimes[data[0] % G_N_ELEMENTS(runtimes)], &bytes, &length, nullptr))
        return 0;
    for (size_t at = 1; at + EDIT_SIZE <= size; at += EDIT_SIZE) {
        uint32_t offset;
        memcpy(&offset, data + at, sizeof offset);
        bytes[offset % length] = data[at + sizeof offset];
    }
    g_autoptr(GBytes) image = g_bytes_new_take(bytes, length);
    g_autoptr(ElfFile) file = elf_file_from_bytes(image, "fuzzed", nullptr);
    if (file)
        find_everything(file);
    return 0;
}
