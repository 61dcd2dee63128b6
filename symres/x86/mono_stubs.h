/* Recognises the stubs that Mono writes on x86-64, by their bytes. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    STUB_SPECIFIC, /* calls the generic trampoline at `target`, which fetches `argument` */
    STUB_UNBOX,    /* steps `this` over the object header and jumps to `target` */
    STUB_RGCTX,    /* passes the generic context `argument` and jumps to `target` */
    STUB_THUNK,    /* jumps to a `target` that a call cannot reach */
    STUB_FIXED,    /* always the same code, which Mono calls `name` */
} StubKind;

typedef struct {
    StubKind kind;
    uint32_t size;
    uint64_t target, argument;
    const char *name;
} Stub;

enum {
    STUB_MOST_SIZE = 64
};

/*
 * The stub that starts with `bytes`, which lie at `address`. The pattern of a specific trampoline
 * is short enough to occur by accident: check its target.
 */
bool stub_match(const uint8_t *bytes, size_t size, uint64_t address, Stub *stub);

/*
 * Reads a thunk that picks among the methods sharing a slot of an interface method table (IMT).
 * Appends, as uint64_t, the methods that it compares with, and the address of each vtable slot that
 * it jumps through having ruled the others out. False if the bytes are no such thunk.
 */
bool stub_match_imt(const uint8_t *bytes, size_t size, GArray *methods, GArray *slots);
