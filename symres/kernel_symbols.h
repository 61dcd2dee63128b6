/* Names for kernel addresses. Needs the same privileges as loading any tracing program. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct KernelSymbols KernelSymbols;

/* Does nothing until a name is asked for. */
KernelSymbols *kernel_symbols_new(void);
void kernel_symbols_free(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_free)

/* Lives as long as `symbols`. nullptr if the kernel has no name for the address, or will not say.
 */
const char *kernel_symbols_name(KernelSymbols *symbols, uint64_t address);
