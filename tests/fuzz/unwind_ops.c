/* The input is an offset in a method and its epilog's, two bytes each, and then its unwind ops. */
#include "bpf/mono_cfa.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint16_t offsets[2];
    if (size < sizeof offsets)
        return 0;
    memcpy(offsets, data, sizeof offsets);
    struct cfa_machine cfa = {
        .size = size - sizeof offsets, .offset = offsets[0], .epilog = offsets[1]};
    memcpy(cfa.ops, data + sizeof offsets, MIN(cfa.size, sizeof cfa.ops));
    cfa_run(&cfa);
    if (cfa.rule.kind == UNWIND_UNSUPPORTED || cfa.position <= cfa.offset)
        return 0;

    /* Rules are cached for the whole range that a run says they hold in. */
    struct unwind_rule rule = cfa.rule;
    cfa.offset = cfa.position - 1;
    cfa_run(&cfa);
    g_assert(memcmp(&rule, &cfa.rule, sizeof rule) == 0);
    return 0;
}
