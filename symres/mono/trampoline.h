/* Names for the stubs that Mono puts between methods: "[trampoline KIND] DETAIL". */
#pragma once

#include "symres/mono/runtime.h"
#include "symres/x86/mono_stubs.h"

typedef struct {
    uint64_t start, end;
    char *name;
    /* Where the stub leads, if that is outside the JIT table, as AOT code is; else 0. `name` then
     * has no detail: a caller that can name the address appends a space and that name. */
    uint64_t unnamed_target;
} Trampoline;

/*
 * Says what the stub at `pc` is. `info` is the JIT table's entry there, or nullptr if it has none.
 * False if `info` is an ordinary method, or the bytes match no known stub. Free `name` with g_free.
 */
bool trampoline_describe(MonoRuntime *runtime, Memory *memory, uint64_t pc, const JitInfo *info,
                         Trampoline *trampoline);

/* Appends, as AddressRange, the stubs in `code`, a range in which the JIT table has no entry. */
void trampoline_scan(MonoRuntime *runtime, Memory *memory, AddressRange code, GArray *stubs);

/* The same for a stub whose target and argument the caller has found. */
bool trampoline_describe_stub(MonoRuntime *runtime, Memory *memory, uint64_t start,
                              const Stub *stub, Trampoline *trampoline);

/* "[trampoline KIND] DETAIL". `detail` may be nullptr. */
char *trampoline_spell(const char *kind, const char *detail);

/* The same for a stub that Mono has a name for, such as "generic_trampoline_jit". */
char *trampoline_spell_named(const char *name);
