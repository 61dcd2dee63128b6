/* Closes a probe so that its breakpoint goes, even if we are killed meanwhile. */
#pragma once

#include <bpf/libbpf.h>

/* Frees `perf_link` or, if that is nullptr, closes `multi_link`. Returns when the probe has gone.
 */
void probe_release(int multi_link, struct bpf_link *perf_link);
