/*
 * The emitters are in mono/mini/{tramp,mini,exceptions}-amd64.c. They pick the shortest encoding
 * of each constant and jump, so most stubs come in several sizes.
 */
#include "symres/x86/mono_stubs.h"

#include "symres/metadata/cursor.h"

#include <string.h>

/* Moves past `text`, a string literal of bytes, if that comes next. */
#define TAKE(code, text) take(code, text, sizeof(text) - 1)

#define MOVE_TO_R10 "\x41\xba", "\x49\xba" /* with a constant of four bytes, and of eight */
#define MOVE_TO_R11 "\x41\xbb", "\x49\xbb"
#define MOVE_TO_RAX "\xb8", "\x48\xb8"
#define JUMP_THROUGH_NEXT_WORD "\xff\x25\0\0\0\0"

static bool take(Cursor *code, const char *bytes, size_t size)
{
    return size <= code->left && memcmp(code->at, bytes, size) == 0 && cursor_take(code, size);
}

static bool take_move(Cursor *code, const char *narrow, const char *wide, uint64_t *value)
{
    if (take(code, narrow, strlen(narrow)))
        *value = cursor_integer(code, sizeof(uint32_t));
    else if (take(code, wide, strlen(wide)))
        *value = cursor_integer(code, sizeof(uint64_t));
    else
        return false;
    return true;
}

/* `end` is the address of the end of the bytes, from which a cursor's own address follows. */
static uint64_t take_relative(Cursor *code, uint64_t end, size_t size)
{
    uint64_t bits = cursor_integer(code, size);
    return end - code->left + (size == 1 ? (int8_t)bits : (int32_t)bits);
}

static bool take_jump(Cursor *code, uint64_t end, uint64_t *target)
{
    if (TAKE(code, "\xeb"))
        *target = take_relative(code, end, sizeof(int8_t));
    else if (TAKE(code, "\xe9"))
        *target = take_relative(code, end, sizeof(int32_t));
    else if (TAKE(code, "\x41" JUMP_THROUGH_NEXT_WORD) || TAKE(code, JUMP_THROUGH_NEXT_WORD))
        *target = cursor_integer(code, sizeof(uint64_t));
    else
        return false;
    return true;
}

/* A call, by way of r11 if it is far; then the argument's size, and the argument. */
static bool match_specific(Cursor *code, uint64_t end, Stub *stub)
{
    if (TAKE(code, "\xe8"))
        stub->target = take_relative(code, end, sizeof(int32_t));
    else if (!take_move(code, MOVE_TO_R11, &stub->target) || !TAKE(code, "\x41\xff\xd3"))
        return false;
    size_t size = cursor_integer(code, 1);
    if (size != sizeof(uint32_t) && size != sizeof(uint64_t))
        return false;
    stub->argument = cursor_integer(code, size);
    return true;
}

/* add $16,%rdi; mov $target,%rax; jmp *%rax */
static bool match_unbox(Cursor *code, [[maybe_unused]] uint64_t end, Stub *stub)
{
    return TAKE(code, "\x48\x83\xc7\x10") && take_move(code, MOVE_TO_RAX, &stub->target) &&
           TAKE(code, "\xff\xe0");
}

static bool match_rgctx(Cursor *code, uint64_t end, Stub *stub)
{
    return take_move(code, MOVE_TO_R10, &stub->argument) && take_jump(code, end, &stub->target);
}

static bool match_thunk(Cursor *code, uint64_t end, Stub *stub)
{
    return code->at[0] == 0xff && take_jump(code, end, &stub->target);
}

static bool match_fixed(Cursor *code, [[maybe_unused]] uint64_t end, Stub *stub)
{
    /* Loads every register from the MonoContext at rdi, the stack pointer last, and jumps. */
    if (TAKE(code, "\x4c\x8b\xdf\x49\x8b\x03\x49\x8b\x4b\x08\x49\x8b\x53\x10\x49\x8b\x5b\x18"
                   "\x49\x8b\x6b\x28\x49\x8b\x73\x30\x49\x8b\x7b\x38\x4d\x8b\x63\x60\x4d\x8b"
                   "\x6b\x68\x4d\x8b\x73\x70\x4d\x8b\x7b\x78\x4d\x8b\x43\x20\x4d\x8b\x9b\x80"
                   "\x00\x00\x00\x49\x8b\xe0\x41\xff\xe3"))
        stub->name = "restore_context";
    /* Saves the callee-saved registers, loads a handler's own, calls it, and restores them. */
    else if (TAKE(code, "\x55\x48\x8b\xec\x53\x55\x41\x54\x41\x55\x41\x56\x41\x57\x55\x48\x8b"
                        "\x6f\x28\x48\x8b\x5f\x18\x4c\x8b\x67\x60\x4c\x8b\x6f\x68\x4c\x8b\x77"
                        "\x70\x4c\x8b\x7f\x78\x48\x8b\x07\xff\xd6\x5d\x41\x5f\x41\x5e\x41\x5d"
                        "\x41\x5c\x5d\x5b\xc9\xc3"))
        stub->name = "call_filter";
    return stub->name;
}

bool stub_match(const uint8_t *bytes, size_t size, uint64_t address, Stub *stub)
{
    static bool (*const matchers[])(Cursor *, uint64_t, Stub *) = {
        [STUB_SPECIFIC] = match_specific, [STUB_UNBOX] = match_unbox, [STUB_RGCTX] = match_rgctx,
        [STUB_THUNK] = match_thunk,       [STUB_FIXED] = match_fixed,
    };
    for (StubKind kind = 0; size && kind < G_N_ELEMENTS(matchers); kind++) {
        Cursor code = {.at = bytes, .left = size};
        *stub = (Stub){.kind = kind};
        if (matchers[kind](&code, address + size, stub) && !code.failed) {
            stub->size = size - code.left;
            return true;
        }
    }
    return false;
}

/* jae, or in some releases jge: the branch of a binary search. */
static bool take_search_branch(Cursor *code)
{
    if (TAKE(code, "\x73") || TAKE(code, "\x7d"))
        return cursor_take(code, sizeof(int8_t));
    return (TAKE(code, "\x0f\x83") || TAKE(code, "\x0f\x8d")) && cursor_take(code, sizeof(int32_t));
}

bool stub_match_imt(const uint8_t *bytes, size_t size, GArray *methods, GArray *slots)
{
    Cursor code = {.at = bytes, .left = size};
    bool compared = false; /* the next jump is taken when a comparison has matched */
    while (code.left && !code.failed) {
        uint64_t value;
        if (TAKE(&code, "\x49\x81\xfa")) { /* cmp $method,%r10 */
            value = cursor_integer(&code, sizeof(uint32_t));
            g_array_append_val(methods, value);
        } else if (TAKE(&code, "\x75")) { /* jne */
            compared = cursor_take(&code, sizeof(int8_t));
        } else if (take_search_branch(&code)) {
            continue;
        } else if (!take_move(&code, MOVE_TO_R11, &value)) {
            return false;
        } else if (TAKE(&code, "\x4d\x3b\xd3")) { /* cmp %r11,%r10 */
            g_array_append_val(methods, value);
        } else {
            bool through_slot = TAKE(&code, "\x41\xff\x23");   /* jmp *(%r11) */
            if (!through_slot && !TAKE(&code, "\x41\xff\xe3")) /* jmp *%r11 */
                return false;
            if (through_slot && !compared)
                g_array_append_val(slots, value);
            compared = false;
        }
    }
    return !code.failed && methods->len + slots->len > 0;
}
