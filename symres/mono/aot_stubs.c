/*
 * Under --full-aot the runtime may not write code. It hands out stubs from blocks in mscorlib's
 * image instead, each once, and puts what a JIT stub would hold in its instructions into the
 * stub's GOT slots (get_numerous_trampoline in mono/mini/aot-runtime.c).
 */
#include "symres/mono/aot_stubs.h"

#include "symres/mono/aot_format.h"
#include "symres/mono/imt_thunk.h"
#include "symres/x86/mono_stubs.h"

enum {
    MAX_IMT_ENTRIES = 1 << 12
};

/* `entries` are pairs of a method and where its code is kept, up to a null method. */
static char *spell_imt_stub(MonoRuntime *runtime, Memory *memory, uint64_t entries)
{
    g_autoptr(GArray) methods = g_array_new(false, false, sizeof(uint64_t));
    uint64_t method;
    while (methods->len < MAX_IMT_ENTRIES &&
           (method = memory_read_u64(memory, entries + methods->len * 2 * sizeof method)))
        g_array_append_val(methods, method);
    g_autofree char *detail = imt_thunk_spell(runtime, memory, methods);
    return trampoline_spell("imt", detail);
}

bool aot_stub_describe(MonoRuntime *runtime, Memory *memory, const AotImage *image,
                       const AotCode *code, uint64_t bias, Trampoline *trampoline)
{
    uint64_t slots[2];
    if (code->kind != AOT_CODE_BLOCK_STUB ||
        !memory_read(memory, bias + aot_image_stub_slots(image, code), slots, sizeof slots) ||
        !slots[0])
        return false;

    Stub stub = {.size = code->end - code->start, .target = slots[0]};
    switch (code->index) {
    case AOT_BLOCK_SPECIFIC:
        stub.kind = STUB_SPECIFIC;
        stub.argument = slots[1];
        break;
    case AOT_BLOCK_STATIC_RGCTX:
        stub.kind = STUB_RGCTX;
        stub.target = slots[1];
        break;
    case AOT_BLOCK_UNBOX_ARBITRARY:
        stub.kind = STUB_UNBOX;
        break;
    case AOT_BLOCK_IMT:
        *trampoline = (Trampoline){.start = bias + code->start,
                                   .end = bias + code->end,
                                   .name = spell_imt_stub(runtime, memory, slots[0])};
        return true;
    default:
        return false;
    }
    return trampoline_describe_stub(runtime, memory, bias + code->start, &stub, trampoline);
}
