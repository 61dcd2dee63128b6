/* Says what the code at an address is, from whichever source knows: the name of each frame. */
#pragma once

#include "symres/assembly_set.h"
#include "symres/mono/runtime.h"
#include "symres/mono/sequence_points.h"
#include "symres/perf_map.h"

typedef enum {
    SYMBOL_UNKNOWN,
    SYMBOL_MANAGED,
    SYMBOL_WRAPPER,
    SYMBOL_TRAMPOLINE,
    SYMBOL_NATIVE,
} SymbolKind;

/* Any string may be nullptr. */
typedef struct {
    const char *name, *module, *class_name, *name_space, *file;
    SymbolKind kind;
    uint32_t line, il_offset;
    bool has_il_offset;
} Symbol;

/* An entry of the JIT table as it once was. It stays true after the code is freed. */
typedef struct {
    JitInfo info;
    SymbolKind kind;
    char *name, *module, *class_name, *name_space;
    const KnownAssembly *assembly; /* or nullptr */
    uint32_t token;
    bool points_read;
    SequencePoints *points;
} CompiledCode;

void compiled_code_free(CompiledCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledCode, compiled_code_free)

typedef struct Symbolizer Symbolizer;

/*
 * Borrows `space`. Native code has lines and inlined functions if its file holds up to 2 MB of
 * DWARF. With `all_lines`, larger files and separate debug files are read too.
 */
Symbolizer *symbolizer_new(AddressSpace *space, bool all_lines);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

AssemblySet *symbolizer_assemblies(const Symbolizer *symbolizer);
PerfMap *symbolizer_perf_map(const Symbolizer *symbolizer);

/* Describes a MonoJitInfo. Its kind is SYMBOL_UNKNOWN if it cannot be read. */
CompiledCode *symbolizer_read_code(Symbolizer *symbolizer, Memory *memory, uint64_t jit_info);

/* The same for every entry of the JIT table, as CompiledCode. The runtime must be valid. */
GPtrArray *symbolizer_list_code(Symbolizer *symbolizer, Memory *memory);

/* The method as a whole. The strings are those of `code`. */
Symbol compiled_code_symbol(const CompiledCode *code);

#define SYMBOL_INLINE_LIMIT 16

/*
 * Fills in the function at `pc` and those inlined into it, outermost first, and gives their
 * number, at least 1. `code` is the JIT table's entry there, if any. The strings live until the
 * next call.
 */
size_t symbolizer_resolve(Symbolizer *symbolizer, Memory *memory, uint64_t pc, CompiledCode *code,
                          Symbol symbols[SYMBOL_INLINE_LIMIT]);
