/*
 * Prints what symres/mono/ makes of a running process.
 *   mono_dump layout PID       the runtime, its variables and its MonoLayout, as NAME=VALUE
 *   mono_dump il-offsets PID   answers each line "ADDRESS" of its input with the IL offset there
 *   mono_dump stubs PID        answers each such line with the bounds and name of the stub there
 *   mono_dump validate PID     validates over and over, and counts each answer until it ends
 */
#include "symres/address_space.h"
#include "symres/mono/sequence_points.h"
#include "symres/mono/trampoline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_layout(MonoRuntime *runtime)
{
    const MonoBinary *binary = mono_runtime_binary(runtime);
    const struct mono_globals *globals = mono_runtime_globals(runtime);
    uint64_t bias = mono_runtime_bias(runtime);
    printf("version=%s\ncollector=%s\n", mono_binary_version(binary),
           mono_binary_collector(binary) == MONO_COLLECTOR_SGEN ? "sgen" : "boehm");
    printf("cache_from_code=%d\n", mono_binary_globals(binary)->unwind_cache != 0);
    printf("domains=%llu\ndomain_capacity=%llu\nunwind_cache=%llu\n", globals->domains - bias,
           globals->domain_capacity - bias, globals->unwind_cache - bias);

    /* The test takes the members' places from this program's debug information. */
    g_autofree char *bytes =
        g_base64_encode((const guchar *)mono_runtime_offsets(runtime), sizeof(MonoLayout));
    printf("layout=%s\n", bytes);
}

static void print_il_offset(MonoRuntime *runtime, Memory *memory, uint64_t pc)
{
    JitInfo info;
    uint32_t il_offset;
    g_autoptr(SequencePoints) points = mono_runtime_find_code(runtime, memory, pc, &info)
                                           ? sequence_points_read(runtime, memory, &info)
                                           : nullptr;
    bool found = points && sequence_points_find(points, pc - info.code_start, &il_offset);
    printf("%d\n", found ? (int)il_offset : -1);
}

static void print_stub(MonoRuntime *runtime, Memory *memory, uint64_t pc)
{
    JitInfo info;
    Trampoline stub = {};
    bool listed = mono_runtime_find_code(runtime, memory, pc, &info);
    trampoline_describe(runtime, memory, pc, listed ? &info : nullptr, &stub);
    printf("%" PRIx64 " %" PRIx64 " %s\n", stub.start, stub.end - stub.start,
           stub.name ? stub.name : "-");
    g_free(stub.name);
}

static void count_answers(MonoRuntime *known, Memory *memory)
{
    unsigned answers[MONO_RUNTIME_INVALID + 1] = {};
    puts("ready");
    fflush(stdout);
    while (memory_read_u64(memory, mono_runtime_globals(known)->domains)) {
        g_autoptr(MonoRuntime) runtime =
            mono_runtime_new(mono_runtime_binary(known), mono_runtime_bias(known));
        answers[mono_runtime_validate(runtime, memory, nullptr)]++;
    }
    printf("valid=%u\ninvalid=%u\n", answers[MONO_RUNTIME_VALID], answers[MONO_RUNTIME_INVALID]);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    g_autoptr(GError) error = nullptr;
    g_autoptr(AddressSpace) space = address_space_open(strtol(argv[2], nullptr, 10), &error);
    MonoRuntime *runtime = space ? address_space_runtime(space, &error) : nullptr;
    if (!runtime) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_autoptr(Memory) cache = memory_cache_new(address_space_memory(space));
    if (g_str_equal(argv[1], "layout"))
        print_layout(runtime);
    else if (g_str_equal(argv[1], "validate"))
        count_answers(runtime, address_space_memory(space));
    else
        for (char line[32]; fgets(line, sizeof line, stdin);)
            (g_str_equal(argv[1], "stubs") ? print_stub : print_il_offset)(
                runtime, cache, strtoull(line, nullptr, 16));
    return 0;
}
