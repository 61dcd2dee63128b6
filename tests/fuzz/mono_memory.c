/* The input is a runtime's memory: its JIT table, names and trampolines. */
#include "symres/mono/names.h"
#include "symres/mono/sequence_points.h"
#include "symres/mono/trampoline.h"
#include "tests/fuzz/repeating_memory.h"
#include "tests/unit/fake_runtime.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    BASE = 0x10000,
    STRUCT_SIZE = 256,
};

static void describe_code(MonoRuntime *runtime, Memory *memory, uint64_t pc, const JitInfo *info)
{
    Trampoline trampoline;
    if (trampoline_describe(runtime, memory, pc, info, &trampoline)) {
        g_assert(g_str_has_prefix(trampoline.name, "[trampoline "));
        g_free(trampoline.name);
    }
    g_autoptr(SequencePoints) points = info ? sequence_points_read(runtime, memory, info) : nullptr;
    uint32_t il_offset;
    if (points)
        sequence_points_find(points, 16, &il_offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    RepeatingMemory memory;
    repeating_init(&memory, data, size);
    g_autoptr(MonoRuntime) runtime = fake_runtime_new(BASE);

    mono_runtime_validate(runtime, revived(&memory), nullptr);
    g_ptr_array_unref(mono_list_images(runtime, revived(&memory)));
    g_array_unref(mono_runtime_list_code(runtime, revived(&memory)));
    mono_method_info_free(mono_method_describe(runtime, revived(&memory), BASE + STRUCT_SIZE));
    mono_class_name(runtime, revived(&memory), BASE + 2 * STRUCT_SIZE);
    JitInfo info;
    if (jit_info_read(mono_runtime_offsets(runtime), revived(&memory), BASE + 3 * STRUCT_SIZE,
                      &info))
        describe_code(runtime, revived(&memory), info.code_start, &info);
    describe_code(runtime, revived(&memory), BASE + 4 * STRUCT_SIZE, nullptr);

    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(AddressRange));
    trampoline_scan(runtime, revived(&memory), (AddressRange){BASE, BASE + PERIOD}, stubs);
    sequence_points_free(sequence_points_new(data, size, size % 2));
    return 0;
}
