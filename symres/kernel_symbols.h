/* Names for kernel addresses, from /proc/kallsyms. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct KernelSymbols KernelSymbols;

/* Reads nothing until a name is asked for. `path` is "/proc/kallsyms" outside tests. */
KernelSymbols *kernel_symbols_new(const char *path);
void kernel_symbols_free(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_free)

/* Lives as long as `symbols`. NULL outside known code, or if the kernel hides its addresses. */
const char *kernel_symbols_name(KernelSymbols *symbols, uint64_t address);
