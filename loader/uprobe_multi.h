/* Links that hold many uprobes, and attach and close far faster. libbpf 1.1 has no call for them.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define UPROBE_MULTI_ATTACH_TYPE 48 /* BPF_TRACE_UPROBE_MULTI, since Linux 6.6 */

/* Gives the link's descriptor, or -1 with errno set. */
int uprobe_multi_attach(int program, pid_t pid, const char *path, const uint64_t *offsets,
                        const uint64_t *cookies, size_t count);

/* Whether the kernel has them, and in the form that sees every thread of the process. */
bool uprobe_multi_works(int program);
