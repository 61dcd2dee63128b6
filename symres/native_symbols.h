/* Names and lines for a file's native code, from its symbols and any separate debug file. */
#pragma once

#include "symres/native_lines.h"

typedef struct NativeSymbols NativeSymbols;

/*
 * Reads nothing yet, and keeps references to `file` and `proc`. A debug file is later sought inside
 * the root of `proc`, which may be nullptr, then in our own.
 */
NativeSymbols *native_symbols_new(ElfFile *file, const Proc *proc);
void native_symbols_free(NativeSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NativeSymbols, native_symbols_free)

/* The name of the function that holds `address`, as in NativeFrame. Cheap: reads no DWARF. */
const char *native_symbols_name(NativeSymbols *symbols, uint64_t address);

/*
 * Costly in a file with DWARF, which the first call loads.
 * Fills in the function that holds `address`, then those inlined into it there, outermost first,
 * and gives their number, at least 1. The strings live as long as `symbols`.
 */
size_t native_symbols_resolve(NativeSymbols *symbols, uint64_t address, NativeFrame *frames,
                              size_t capacity);
